/* CONFIG: those of Redis's settings that clients ask about, with the values that describe holdfast.
 * None can be changed. */
#include <stdio.h>

#include "server/commands/call.h"
#include "server/commands/handlers.h"

enum {
    SETTING_COUNT = 12,
    /* Each pattern is tried on every name, on the event loop. */
    PATTERN_COUNT_LIMIT = 256,
};

struct settings {
    struct {
        const char *name;
        char value[sizeof("18446744073709551615")];
    } at[SETTING_COUNT];
};

static struct settings describe_settings(const struct hf_host *host)
{
    struct settings settings = {{
        {"databases", ""},
        {"maxclients", ""},
        {"maxmemory", ""},
        {"proto-max-bulk-len", ""},
        {"appendonly", "yes"},
        {"cluster-enabled", "no"},
        {"maxmemory-policy", "noeviction"},
        {"notify-keyspace-events", ""},
        {"replica-read-only", "no"},
        {"save", ""},
        {"slave-read-only", "no"},
        {"timeout", "0"},
    }};
    /* The values of the first rows. */
    const size_t numbers[] = {HF_DATABASE_COUNT, host->client_limit, host->data_limit,
                              host->value_limit};
    for (size_t i = 0; i < HF_COUNT_OF(numbers); i++)
        snprintf(settings.at[i].value, sizeof(settings.at[i].value), "%zu", numbers[i]);
    return settings;
}

static bool check_patterns(struct hf_call *call)
{
    if (call->words.count - 2 > PATTERN_COUNT_LIMIT) {
        hf_reply_error(call->reply, HF_TOO_LARGE, "ERR CONFIG GET takes at most %d patterns",
                       PATTERN_COUNT_LIMIT);
        return false;
    }
    for (size_t at = 2; at < call->words.count; at++) {
        if (!hf_check_pattern_size(call->reply, hf_word(call, at)))
            return false;
    }
    return true;
}

static bool is_wanted(const struct hf_call *call, const char *name)
{
    for (size_t at = 2; at < call->words.count; at++) {
        if (hf_name_matches(hf_word(call, at), name))
            return true;
    }
    return false;
}

void hf_run_config_get(struct hf_call *call)
{
    if (!check_patterns(call))
        return;
    struct settings settings = describe_settings(call->host);
    size_t count = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (is_wanted(call, settings.at[i].name))
            settings.at[count++] = settings.at[i];
    }

    hf_reply_map(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        hf_reply_string(call->reply, settings.at[i].name);
        hf_reply_string(call->reply, settings.at[i].value);
    }
}

/* Asking for what is so already succeeds: some clients insist on noeviction as they start. */
static bool check_unchanged(struct hf_call *call, const struct settings *settings, size_t at)
{
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (!hf_word_is(call, at, settings->at[i].name))
            continue;
        if (hf_slice_equal(hf_word(call, at + 1), hf_slice_of_text(settings->at[i].value)))
            return true;
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR CONFIG SET failed (possibly related to argument '%s') - can't set "
                       "immutable config",
                       settings->at[i].name);
        return false;
    }
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR Unknown option or number of arguments for CONFIG SET - '%.*s'",
                   HF_QUOTE(hf_word(call, at)));
    return false;
}

void hf_run_config_set(struct hf_call *call)
{
    if (call->words.count % 2 != 0) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct settings settings = describe_settings(call->host);
    for (size_t at = 2; at < call->words.count; at += 2) {
        if (!check_unchanged(call, &settings, at))
            return;
    }
    hf_reply_simple(call->reply, "OK");
}

void hf_run_config_resetstat(struct hf_call *call)
{
    *call->host->stats = (struct hf_stats){0};
    hf_reply_simple(call->reply, "OK");
}
