#include "server/commands/slowlog.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/plural.h"
#include "server/commands/call.h"
#include "server/commands/rows.h"

enum {
    USUAL_COUNT = 10 /* As in Redis. */
};

static size_t length_of(const struct hf_slowlog *log)
{
    return hf_min(log->next_id - log->first_id, HF_SLOWLOG_SIZE);
}

/* 0 is the newest. */
static struct hf_slow_entry *entry_at(struct hf_slowlog *log, size_t age)
{
    return &log->entries[(log->next_id - 1 - age) % HF_SLOWLOG_SIZE];
}

static void copy_script(struct hf_slow_entry *entry, struct hf_words words)
{
    size_t size = sizeof(entry->script) - 1;
    if (!hf_slice_starts_with(hf_slice_of_text(entry->command->name), HF_LITERAL("evalsha")) ||
        words.at[1].size != size)
        return;
    memcpy(entry->script, words.at[1].data, size);
    if (strspn(entry->script, "0123456789abcdefABCDEF") != size)
        entry->script[0] = '\0';
}

static bool joins_newest(struct hf_slowlog *log, const struct hf_slow_note *request)
{
    return request->slowness == HF_SLOW_WAIT && length_of(log) > 0 &&
           entry_at(log, 0)->slowness == HF_SLOW_WAIT &&
           request->ended_us < log->newest_ended_us + request->duration_us;
}

void hf_slowlog_add(struct hf_slowlog *log, const struct hf_slow_note *request)
{
    uint64_t other_count = 0;
    log->slow_count++;
    if (joins_newest(log, request)) {
        other_count = ++entry_at(log, 0)->other_count;
        if (request->duration_us <= entry_at(log, 0)->duration_us)
            return;
    } else {
        log->next_id++;
        log->newest_ended_us = request->ended_us;
    }
    struct hf_slow_entry *entry = entry_at(log, 0);
    *entry = (struct hf_slow_entry){
        .id = log->next_id - 1,
        .wall_ms = hf_wall_ms(),
        .duration_us = request->duration_us,
        .slowness = request->slowness,
        .command = request->command,
        .argument_count = request->words.count - 1,
        .other_count = other_count,
    };
    for (size_t i = 0; i < request->words.count; i++)
        entry->size += request->words.at[i].size;
    copy_script(entry, request->words);
    log->name_client(log->context, request->caller, &entry->client);
}

/* "script|load" is SCRIPT LOAD, and the internal "hf:exec" is EXEC. */
static void reply_command(struct hf_reply *reply, const struct hf_command *command)
{
    const char *colon = strchr(command->name, ':');
    const char *name = colon != NULL ? colon + 1 : command->name;
    char typed[HF_COMMAND_NAME_SIZE] = "";
    for (size_t i = 0; name[i] != '\0'; i++)
        typed[i] = (char)(name[i] == '|' ? ' ' : toupper((unsigned char)name[i]));
    hf_reply_string(reply, typed);
}

static const char *slowness_name(const struct hf_slow_entry *entry)
{
    return entry->slowness == HF_SLOW_RUN ? "ran" : "waited";
}

static void reply_remark(struct hf_reply *reply, const struct hf_slow_entry *entry)
{
    struct hf_buffer remark = {0};
    hf_buffer_printf(&remark, "(%s; %s, %zu bytes", slowness_name(entry),
                     hf_plural(entry->argument_count, "argument", "arguments").text, entry->size);
    if (entry->other_count > 0)
        hf_buffer_printf(&remark, "; so did %" PRIu64 " more", entry->other_count);
    hf_buffer_printf(&remark, ")");
    hf_reply_bulk(reply, hf_buffer_view(&remark));
    hf_buffer_free(&remark);
}

static void reply_as_redis(struct hf_reply *reply, const struct hf_slow_entry *entry)
{
    bool has_script = entry->script[0] != '\0';
    hf_reply_array(reply, 6);
    hf_reply_integer(reply, (int64_t)entry->id);
    hf_reply_integer(reply, (int64_t)(entry->wall_ms / 1000));
    hf_reply_integer(reply, (int64_t)entry->duration_us);
    hf_reply_array(reply, has_script ? 3 : 2);
    reply_command(reply, entry->command);
    if (has_script)
        hf_reply_string(reply, entry->script);
    reply_remark(reply, entry);
    hf_reply_string(reply, entry->client.address[0] != '\0' ? entry->client.address : "?:0");
    hf_reply_string(reply, entry->client.name);
}

static void reply_in_detail(struct hf_reply *reply, const struct hf_slow_entry *entry)
{
    hf_reply_map(reply, 11);
    hf_reply_number(reply, "id", entry->id);
    hf_reply_number(reply, "time", entry->wall_ms);
    hf_reply_number(reply, "duration", entry->duration_us);
    hf_reply_field(reply, "how", slowness_name(entry));
    hf_reply_string(reply, "command");
    reply_command(reply, entry->command);
    hf_reply_field(reply, "script", entry->script);
    hf_reply_number(reply, "arguments", entry->argument_count);
    hf_reply_number(reply, "size", entry->size);
    hf_reply_number(reply, "others", entry->other_count);
    hf_reply_field(reply, "client", entry->client.address);
    hf_reply_field(reply, "client-name", entry->client.name);
}

static void run_get(struct hf_call *call)
{
    struct hf_slowlog *log = call->host->slowlog;
    int64_t wanted = USUAL_COUNT;
    if (call->words.count > 3) {
        hf_reply_arity_error(call->reply, "slowlog|get");
        return;
    }
    if (call->words.count == 3 &&
        (!hf_read_integer(call, hf_word(call, 2), &wanted) || wanted < -1)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR count should be greater than or equal to -1");
        return;
    }
    size_t count = wanted == -1 ? length_of(log) : hf_min((uint64_t)wanted, length_of(log));
    hf_reply_array(call->reply, count);
    for (size_t age = 0; age < count; age++)
        reply_as_redis(call->reply, entry_at(log, age));
}

static void run_details(struct hf_call *call)
{
    struct hf_slowlog *log = call->host->slowlog;
    struct hf_standing standing = {0};
    call->host->describe(call->host->context, &standing);
    hf_reply_map(call->reply, 3);
    hf_reply_field(call->reply, "member", standing.id);
    hf_reply_number(call->reply, "threshold", log->threshold_us);
    hf_reply_string(call->reply, "requests");
    hf_reply_array(call->reply, length_of(log));
    for (size_t age = 0; age < length_of(log); age++)
        reply_in_detail(call->reply, entry_at(log, age));
}

static void run_len(struct hf_call *call)
{
    hf_reply_integer(call->reply, (int64_t)length_of(call->host->slowlog));
}

static void run_reset(struct hf_call *call)
{
    call->host->slowlog->first_id = call->host->slowlog->next_id;
    hf_reply_simple(call->reply, "OK");
}

/* clang-format off */
static const struct hf_command rows[] = {
    {"slowlog", -2, HF_ACCESS_CONNECTION, NULL, NO_KEYS,
        ABOUT(SERVER, "subcommand", "Commands on this member's slow requests.")},
    {"slowlog|details", 2, HF_ACCESS_CONNECTION, run_details, NO_KEYS, NEEDS(TEND), .waits_turn = true,
        ABOUT(SERVER, "", "All of them as maps, with the member's id and its threshold.")},
    {"slowlog|get", -2, HF_ACCESS_CONNECTION, run_get, NO_KEYS, NEEDS(TEND), .waits_turn = true,
        ABOUT(SERVER, "[count]", "The newest, without their keys and values.")},
    {"slowlog|help", 2, HF_ACCESS_CONNECTION, hf_run_help, NO_KEYS, ANY_LOGIN,
        ABOUT(SERVER, "", "Lists the subcommands.")},
    {"slowlog|len", 2, HF_ACCESS_CONNECTION, run_len, NO_KEYS, NEEDS(TEND), .waits_turn = true,
        ABOUT(SERVER, "", "How many are kept.")},
    {"slowlog|reset", 2, HF_ACCESS_CONNECTION, run_reset, NO_KEYS, NEEDS(TEND), .is_audited = true, .waits_turn = true,
        ABOUT(SERVER, "", "Forgets them.")},
};
/* clang-format on */

const struct hf_rows hf_slowlog_rows = {rows, HF_COUNT_OF(rows)};
