#include "server/commands/spaces/handlers.h"

#include <stdlib.h>

#include "base/parse.h"
#include "server/commands/call.h"
#include "server/commands/spaces/balance.h"
#include "server/commands/spaces/spaces.h"
#include "server/sessions/sessions.h"

#define DURATION_LIMIT_MS HF_SESSION_TIMEOUT_LIMIT_MS

enum {
    REPORTED_PAIR_COUNT = 11
};

enum option {
    MAX_DATA,
    EVICT,
    TTL,
    FINAL_DELETE,
    SLACK,
    OPTION_COUNT
};

static const char *const option_names[OPTION_COUNT] = {"MAX-DATA", "EVICT", "TTL", "FINAL-DELETE",
                                                       "SLACK"};

/* Returns `count` if the word is none of them. */
static size_t find_name(struct hf_slice word, const char *const *names, size_t count)
{
    size_t at = 0;
    while (at < count && !hf_slice_is_word(hf_slice_trim(word), names[at]))
        at++;
    return at;
}

static enum hf_status parse_eviction(struct hf_slice text, enum hf_eviction *eviction,
                                     struct hf_error *err)
{
    *eviction = (enum hf_eviction)find_name(text, hf_eviction_names, HF_EVICT_END);
    if (*eviction != HF_EVICT_END)
        return HF_OK;
    return hf_fail(err, HF_INVALID, "expected lru, lfu, random or none, not '%.*s'",
                   HF_QUOTE(text));
}

static enum hf_status parse_size(struct hf_slice text, uint64_t *size, struct hf_error *err)
{
    enum hf_status status = hf_parse_size_slice(text, size, err);
    if (status == HF_OK && *size > INT64_MAX)
        return hf_fail(err, HF_TOO_LARGE, "the limit is 2^63 - 1 bytes; 0 means none");
    return status;
}

static enum hf_status parse_duration(struct hf_slice text, uint64_t *ms, struct hf_error *err)
{
    enum hf_status status = hf_parse_duration_slice(text, ms, err);
    if (status == HF_OK && *ms > DURATION_LIMIT_MS)
        return hf_fail(err, HF_TOO_LARGE, "the limit is 10 years");
    return status;
}

static enum hf_status parse_option(enum option option, struct hf_slice text,
                                   struct hf_key_policy *policy, struct hf_error *err)
{
    switch (option) {
    case MAX_DATA: return parse_size(text, &policy->max_data, err);
    case EVICT: return parse_eviction(text, &policy->eviction, err);
    case TTL: return parse_duration(text, &policy->ttl_ms, err);
    case FINAL_DELETE: return parse_duration(text, &policy->final_delete_ms, err);
    case SLACK: return parse_duration(text, &policy->slack_ms, err);
    case OPTION_COUNT: break;
    }
    return HF_INVALID;
}

static bool read_options(struct hf_call *call, struct hf_key_policy *policy)
{
    bool is_given[OPTION_COUNT] = {0};
    for (size_t at = 2; at < call->words.count && !hf_call_failed(call); at += 2) {
        enum option option = (enum option)find_name(hf_word(call, at), option_names, OPTION_COUNT);
        if (option == OPTION_COUNT) {
            hf_reply_error(call->reply, HF_INVALID,
                           "ERR unknown option '%.*s': expected MAX-DATA, EVICT, TTL, FINAL-DELETE "
                           "or SLACK",
                           HF_QUOTE(hf_word(call, at)));
        } else if (is_given[option] || at + 1 == call->words.count) {
            hf_reply_error(call->reply, HF_INVALID, "ERR %s %s", option_names[option],
                           is_given[option] ? "is given twice" : "needs a value");
        } else {
            is_given[option] = true;
            struct hf_error err;
            enum hf_status status = parse_option(option, hf_word(call, at + 1), policy, &err);
            if (status != HF_OK)
                hf_reply_error(call->reply, status, "ERR %s: %s", option_names[option],
                               err.message);
        }
    }
    return !hf_call_failed(call);
}

static bool load(struct hf_call *call, struct hf_policies *policies)
{
    if (hf_policies_load(call->txn, policies))
        return true;
    hf_reply_error(call->reply, HF_INCOMPATIBLE,
                   "ERR the spaces are stored in a format that this release cannot read, so none "
                   "is in force");
    return false;
}

/* A transaction's keys are counted by the policies that it began with, so it may not change both.
 */
static bool load_to_change(struct hf_call *call, struct hf_policies *policies)
{
    if (call->reply->batch_step == 0)
        return load(call, policies);
    hf_reply_error(call->reply, HF_INVALID, "ERR a space cannot be changed in a batch");
    return false;
}

static void save(struct hf_call *call, const struct hf_policies *policies)
{
    hf_policies_save(call->txn, policies);
    hf_spaces_outdate(call->host->spaces);
}

/* The first step is taken at once, so that a small space is never seen half counted. */
static void measure_again(struct hf_txn *txn, const struct hf_policies *policies,
                          const struct hf_key_policy *policy)
{
    if (policy == NULL)
        return;
    struct hf_balance balance;
    struct hf_buffer scratch = {0};
    hf_balance_load(txn, policy->slot, &balance);
    hf_balance_forget_keys(&balance);
    hf_balance_measure(txn, policies, policy->slot, &balance);
    hf_balance_save(txn, policy->slot, &balance, &scratch);
    hf_buffer_free(&scratch);
}

static bool make_blank(struct hf_call *call, const struct hf_policies *policies,
                       struct hf_key_policy *policy)
{
    struct hf_slice prefix = hf_word(call, 1);
    uint64_t free_slots = ~policies->slots;
    if (prefix.size > HF_PREFIX_LIMIT)
        hf_reply_error(call->reply, HF_TOO_LARGE, "ERR the prefix has %zu bytes; the limit is %d",
                       prefix.size, HF_PREFIX_LIMIT);
    else if (free_slots == 0)
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR there are %d spaces already, which is the limit", HF_SPACE_LIMIT);
    if (hf_call_failed(call))
        return false;
    *policy =
        (struct hf_key_policy){.slot = hf_slots_take(&free_slots), .prefix_size = prefix.size};
    if (prefix.size > 0)
        memcpy(policy->prefix, prefix.data, prefix.size);
    return true;
}

void hf_run_space_set(struct hf_call *call)
{
    struct hf_policies policies;
    if (!load_to_change(call, &policies))
        return;
    const struct hf_key_policy *nearest = hf_policies_find(&policies, hf_word(call, 1));
    bool exists = nearest != NULL && nearest->prefix_size == hf_word(call, 1).size;
    struct hf_key_policy policy;
    if (exists)
        policy = *nearest;
    if ((!exists && !make_blank(call, &policies, &policy)) || !read_options(call, &policy))
        return;

    hf_policies_add(&policies, &policy);
    save(call, &policies);
    if (!exists) {
        measure_again(call->txn, &policies, &policy);
        measure_again(call->txn, &policies, nearest);
    }
    hf_reply_simple(call->reply, "OK");
}

void hf_run_space_remove(struct hf_call *call)
{
    struct hf_policies policies;
    if (!load_to_change(call, &policies))
        return;
    struct hf_slice prefix = hf_word(call, 1);
    const struct hf_key_policy *policy = hf_policies_find(&policies, prefix);
    bool exists = policy != NULL && policy->prefix_size == prefix.size;
    if (exists) {
        hf_balance_erase(call->txn, policy->slot);
        hf_policies_remove(&policies, policy->slot);
        save(call, &policies);
        measure_again(call->txn, &policies, hf_policies_find(&policies, prefix));
    }
    hf_reply_integer(call->reply, exists);
}

static void report(struct hf_call *call, const struct hf_key_policy *policy)
{
    struct hf_reply *reply = call->reply;
    struct hf_balance balance;
    hf_balance_load(call->txn, policy->slot, &balance);
    hf_reply_map(reply, REPORTED_PAIR_COUNT);
    hf_reply_string(reply, "prefix");
    hf_reply_bulk(reply, hf_policy_prefix(policy));
    hf_reply_number(reply, "max_data", policy->max_data);
    hf_reply_field(reply, "evict", hf_eviction_names[policy->eviction]);
    hf_reply_number(reply, "ttl_ms", policy->ttl_ms);
    hf_reply_number(reply, "final_delete_ms", policy->final_delete_ms);
    hf_reply_number(reply, "slack_ms", policy->slack_ms);
    hf_reply_number(reply, "keys", balance.total.count);
    hf_reply_number(reply, "data_size", balance.total.size);
    hf_reply_number(reply, "measuring", !hf_balance_is_whole(&balance));
    hf_reply_number(reply, "evicted", balance.evicted_count);
    hf_reply_number(reply, "dropped", balance.dropped_count);
}

static int compare_prefixes(const void *left, const void *right)
{
    return hf_slice_compare(hf_policy_prefix(left), hf_policy_prefix(right));
}

void hf_run_space_list(struct hf_call *call)
{
    struct hf_policies policies;
    if (!load(call, &policies))
        return;
    struct hf_key_policy sorted[HF_SPACE_LIMIT];
    size_t count = 0;
    for (uint64_t slots = policies.slots; slots != 0;)
        sorted[count++] = policies.at[hf_slots_take(&slots)];
    qsort(sorted, count, sizeof(*sorted), compare_prefixes);
    hf_reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++)
        report(call, &sorted[i]);
}
