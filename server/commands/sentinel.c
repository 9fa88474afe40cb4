/* SENTINEL, which every member answers by itself. */
#include "server/commands/sentinel.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/topic.h"
#include "server/commands/call.h"
#include "server/commands/glob.h"
#include "server/commands/handlers.h"

/* clang-format off */
static const char *const channels[] = {
    "+switch-master", "+slave", "+sdown", "-sdown", "+odown", "-odown", "+sentinel", "+reboot",
    "+reset-master", "+new-epoch", "+try-failover", "+vote-for-leader", "+elected-leader",
    "+selected-slave", "+promoted-slave", "+convert-to-slave", "+fix-slave-config",
    "+role-change", "-role-change", "+config-update-from", "+monitor", "-monitor", "+tilt", "-tilt",
    "+failover-detected", "+failover-end", "+failover-end-for-timeout",
    "+failover-state-select-slave", "+failover-state-send-slaveof-noone",
    "+failover-state-wait-promotion", "+failover-state-reconf-slaves",
    "+slave-reconf-sent", "+slave-reconf-inprog", "+slave-reconf-done", "+replica-reconf-done",
    "-dup-sentinel", "__sentinel__:hello",
};
/* clang-format on */

bool hf_is_sentinel_channel(struct hf_slice channel)
{
    for (size_t i = 0; i < HF_COUNT_OF(channels); i++) {
        if (hf_slice_starts_with(channel, hf_slice_of(channels[i], 1)) &&
            hf_slice_equal(channel, hf_slice_of_text(channels[i])))
            return true;
    }
    return false;
}

bool hf_matches_sentinel_channel(struct hf_slice pattern)
{
    for (size_t i = 0; i < HF_COUNT_OF(channels); i++) {
        if (hf_glob_matches(pattern, hf_slice_of_text(channels[i])))
            return true;
    }
    return false;
}

struct hf_run_id hf_run_id_of(const char *group, const char *id)
{
    char room[2 * HF_NAME_SIZE];
    struct hf_slice name = hf_slice_of(room, snprintf(room, sizeof(room), "%s/%s", group, id));
    struct hf_run_id run_id;
    snprintf(run_id.text, sizeof(run_id.text), "%016" PRIx64 "%016" PRIx64 "%08" PRIx32,
             hf_topic_of(0, name), hf_topic_of(1, name), (uint32_t)hf_topic_of(2, name));
    return run_id;
}

static bool check_name(struct hf_call *call)
{
    if (hf_word_is(call, 2, call->host->roll->group))
        return true;
    hf_reply_error(call->reply, HF_NOT_FOUND, "ERR No such master with that name");
    return false;
}

static void reply_number(struct hf_reply *reply, const char *name, uint64_t value)
{
    hf_reply_string(reply, name);
    hf_reply_decimal(reply, value);
}

/* Some clients read these first fields by position. The caller adds `more_count` others. */
static void begin_record(struct hf_call *call, const struct hf_roll_line *line, const char *name,
                         const char *role, size_t more_count)
{
    char flags[sizeof("s_down,sentinel,disconnected")];
    snprintf(flags, sizeof(flags), line->is_up ? "%s" : "s_down,%s,disconnected", role);
    hf_reply_map(call->reply, 6 + more_count);
    hf_reply_field(call->reply, "name", name);
    hf_reply_field(call->reply, "ip", line->address.host);
    hf_reply_field(call->reply, "port", line->address.port);
    hf_reply_field(call->reply, "runid", hf_run_id_of(call->host->roll->group, line->id).text);
    hf_reply_field(call->reply, "flags", flags);
    hf_reply_field(call->reply, "holdfast-member", line->id);
}

static bool is_other(const struct hf_roll *roll, const struct hf_roll_line *line)
{
    return strcmp(line->id, roll->own_id) != 0;
}

static bool votes(const struct hf_roll *roll, const struct hf_roll_line *line)
{
    (void)roll;
    return line->votes;
}

static bool can_vote(const struct hf_roll *roll, const struct hf_roll_line *line)
{
    return votes(roll, line) && line->is_up;
}

static size_t count_if(const struct hf_roll *roll,
                       bool (*passes)(const struct hf_roll *, const struct hf_roll_line *))
{
    size_t count = 0;
    for (size_t i = 0; i < roll->count; i++)
        count += passes(roll, &roll->members[i]);
    return count;
}

static void reply_master(struct hf_call *call)
{
    const struct hf_roll *roll = call->host->roll;
    begin_record(call, &roll->primary, roll->group, "master", 5);
    hf_reply_field(call->reply, "role-reported", "master");
    reply_number(call->reply, "config-epoch", roll->epoch);
    reply_number(call->reply, "num-slaves", count_if(roll, hf_roll_is_replica));
    reply_number(call->reply, "num-other-sentinels", count_if(roll, is_other));
    reply_number(call->reply, "quorum", count_if(roll, votes) / 2 + 1);
}

static void reply_replica(struct hf_call *call, const struct hf_roll_line *line)
{
    const struct hf_roll_line *primary = &call->host->roll->primary;
    bool is_known = primary->id[0] != '\0';
    begin_record(call, line, line->address.text, "slave", 5);
    hf_reply_field(call->reply, "role-reported", "slave");
    hf_reply_field(call->reply, "master-link-status", line->is_up && primary->is_up ? "ok" : "err");
    hf_reply_field(call->reply, "master-host", is_known ? primary->address.host : "?");
    hf_reply_field(call->reply, "master-port", is_known ? primary->address.port : "0");
    hf_reply_field(call->reply, "slave-priority", line->votes ? "100" : "0");
}

/* A member that has no primary says so, for some clients would trust its last address for good. */
void hf_run_sentinel_get_master_addr(struct hf_call *call)
{
    const struct hf_roll *roll = call->host->roll;
    if (!hf_word_is(call, 2, roll->group) || !roll->primary.is_up) {
        hf_reply_null_array(call->reply);
        return;
    }
    hf_reply_array(call->reply, 2);
    hf_reply_string(call->reply, roll->primary.address.host);
    hf_reply_string(call->reply, roll->primary.address.port);
}

void hf_run_sentinel_masters(struct hf_call *call)
{
    bool is_known = call->host->roll->primary.id[0] != '\0';
    hf_reply_array(call->reply, is_known);
    if (is_known)
        reply_master(call);
}

void hf_run_sentinel_master(struct hf_call *call)
{
    if (!check_name(call))
        return;
    if (call->host->roll->primary.id[0] != '\0')
        reply_master(call);
    else
        hf_reply_error(call->reply, HF_UNAVAILABLE,
                       "IDONTKNOW this member has had no primary since it started: ask another");
}

void hf_run_sentinel_replicas(struct hf_call *call)
{
    const struct hf_roll *roll = call->host->roll;
    if (!check_name(call))
        return;
    hf_reply_array(call->reply, count_if(roll, hf_roll_is_replica));
    for (size_t i = 0; i < roll->count; i++) {
        if (hf_roll_is_replica(roll, &roll->members[i]))
            reply_replica(call, &roll->members[i]);
    }
}

void hf_run_sentinel_sentinels(struct hf_call *call)
{
    const struct hf_roll *roll = call->host->roll;
    if (!check_name(call))
        return;
    hf_reply_array(call->reply, count_if(roll, is_other));
    for (size_t i = 0; i < roll->count; i++) {
        const struct hf_roll_line *line = &roll->members[i];
        if (is_other(roll, line))
            begin_record(call, line, hf_run_id_of(roll->group, line->id).text, "sentinel", 0);
    }
}

void hf_run_sentinel_ckquorum(struct hf_call *call)
{
    if (!check_name(call))
        return;
    size_t count = count_if(call->host->roll, can_vote);
    if (!call->host->roll->has_quorum) {
        hf_reply_error(call->reply, HF_UNAVAILABLE,
                       "NOQUORUM %zu usable Sentinels. Not enough available Sentinels to reach the "
                       "majority and authorize a failover",
                       count);
        return;
    }
    char text[128];
    snprintf(text, sizeof(text),
             "OK %zu usable Sentinels. Quorum and failover authorization can be reached", count);
    hf_reply_simple(call->reply, text);
}

void hf_run_sentinel_myid(struct hf_call *call)
{
    const struct hf_roll *roll = call->host->roll;
    hf_reply_string(call->reply, hf_run_id_of(roll->group, roll->own_id).text);
}

void hf_run_sentinel_change(struct hf_call *call)
{
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR SENTINEL %.*s is not supported, for SENTINEL only describes the group: use "
                   "`holdfast %s`",
                   HF_QUOTE(hf_word(call, 1)),
                   hf_word_is(call, 1, "failover") ? "failover" : "--help");
}
