/* CONFIG: those of Redis's settings that clients ask about, with the values that describe holdfast.
 * Only that of keyspace events can be changed. It is the group's, so a request that concerns it
 * runs on the primary, if there is one. */
#include <stdio.h>

#include "server/commands/call.h"
#include "server/commands/events.h"
#include "server/commands/rows.h"
#include "server/commands/spaces/spaces.h"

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

static struct settings describe_settings(const struct hf_call *call)
{
    const struct hf_host *host = call->host;
    struct settings settings = {{
        {"databases", ""},
        {"maxclients", ""},
        {"maxmemory", ""},
        {"proto-max-bulk-len", ""},
        {HF_EVENTS_SETTING, ""},
        {"maxmemory-policy", ""},
        {"appendonly", "yes"},
        {"cluster-enabled", "no"},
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
    if (call->txn != NULL)
        hf_events_format(hf_events_load(call->txn), settings.at[HF_COUNT_OF(numbers)].value);
    snprintf(settings.at[HF_COUNT_OF(numbers) + 1].value, sizeof(settings.at[0].value), "%s",
             hf_spaces_redis_policy(host->spaces));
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

static bool is_wanted(struct hf_words words, const char *name)
{
    for (size_t at = 2; at < hf_min(words.count, 2 + PATTERN_COUNT_LIMIT); at++) {
        if (words.at[at].size <= HF_PATTERN_LIMIT && hf_name_matches(words.at[at], name))
            return true;
    }
    return false;
}

void hf_run_config_get(struct hf_call *call)
{
    if (!check_patterns(call))
        return;
    struct settings settings = describe_settings(call);
    size_t count = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (is_wanted(call->words, settings.at[i].name))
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

static bool set_events(struct hf_call *call, struct hf_slice letters, bool is_repeated)
{
    unsigned notices;
    if (!is_repeated && hf_events_parse(letters, &notices)) {
        hf_events_save(call->txn, notices);
        return true;
    }
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR CONFIG SET failed (possibly related to argument '" HF_EVENTS_SETTING
                   "') - %s",
                   is_repeated ? "duplicate parameter"
                               : "Invalid event class character. Use 'Ag$lshzxeKEtmdn'.");
    return false;
}

void hf_run_config_set(struct hf_call *call)
{
    if (call->words.count % 2 != 0) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct settings settings = describe_settings(call);
    size_t events_at = 0;
    size_t events_count = 0;
    for (size_t at = 2; at < call->words.count; at += 2) {
        if (hf_word_is(call, at, HF_EVENTS_SETTING)) {
            events_at = at + 1;
            events_count++;
        } else if (!check_unchanged(call, &settings, at)) {
            return;
        }
    }
    if (events_count == 0 || set_events(call, hf_word(call, events_at), events_count > 1))
        hf_reply_simple(call->reply, "OK");
}

const struct hf_command *hf_refine_config(const struct hf_command *command, struct hf_words words)
{
    static const struct hf_command get = {"config|get",      -3,
                                          HF_ACCESS_READ,    .run = hf_run_config_get,
                                          ANY_LOGIN,         .outlasts_primary = true,
                                          .never_shed = true};
    static const struct hf_command set = {"config|set",      -4,
                                          HF_ACCESS_WRITE,   .run = hf_run_config_set,
                                          NEEDS(TEND),       .is_audited = true,
                                          .never_shed = true};
    if (command->run == hf_run_config_get)
        return is_wanted(words, HF_EVENTS_SETTING) ? &get : command;
    for (size_t at = 2; at < words.count; at += 2) {
        if (hf_slice_is_word(words.at[at], HF_EVENTS_SETTING))
            return &set;
    }
    return command;
}

void hf_run_config_resetstat(struct hf_call *call)
{
    *call->host->stats = (struct hf_stats){0};
    hf_reply_simple(call->reply, "OK");
}
