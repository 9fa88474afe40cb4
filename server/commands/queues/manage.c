/* The commands of operators. */
#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/queues/queue_call.h"
#include "server/commands/users/permits.h"

enum {
    SETTING_COUNT = 4,
    STATISTIC_COUNT = 10,
    NAMES_BETWEEN_CLOCK_READINGS = 1024,
};

static void reply_settings(struct hf_reply *reply, const struct hf_backlog_settings *settings)
{
    hf_reply_number(reply, "max-length", settings->max_length);
    hf_reply_number(reply, "max-size", settings->max_size);
    hf_reply_number(reply, "max-attempts", settings->max_attempts);
    hf_reply_number(reply, "lease-ms", settings->lease_ms);
}

/* QUEUE.STATS name */
void hf_run_queue_stats(struct hf_call *call)
{
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, HF_QUEUE_TO_LOOK, &queue))
        return;
    struct hf_backlog *backlog = &queue.backlog;
    const struct hf_backlog_header *header = &backlog->header;
    struct hf_side_counts counts = hf_messages_count(backlog, queue.side);
    struct hf_ready next;
    uint64_t since_ms = hf_messages_next(backlog, queue.side, &next)
                            ? hf_min(next.place.time_ms, call->now_ms)
                            : call->now_ms;

    struct hf_reply *reply = call->reply;
    hf_reply_map(reply, STATISTIC_COUNT + SETTING_COUNT);
    hf_reply_number(reply, "ready", counts.ready);
    hf_reply_number(reply, "delayed", counts.delayed);
    hf_reply_number(reply, "leased", counts.leased);
    hf_reply_number(reply, "dead",
                    header->waiting[HF_SIDE_DEAD].count + header->leased[HF_SIDE_DEAD].count);
    hf_reply_number(reply, "size", hf_backlog_size(backlog));
    hf_reply_number(reply, "oldest-ms", call->now_ms - since_ms);
    hf_reply_number(reply, "put", hf_backlog_put_count(backlog));
    hf_reply_number(reply, "acked", header->acked_count);
    hf_reply_number(reply, "redelivered", header->redelivery_count);
    hf_reply_number(reply, "dead-lettered", header->dead_letter_count);
    reply_settings(reply, &header->settings);
    hf_call_close_queue(call, &queue);
}

static void take_size(struct hf_arguments *arguments, uint64_t *size)
{
    struct hf_error err;
    if (hf_parse_size_slice(hf_take_word(arguments), size, &err) != HF_OK)
        hf_reply_error(arguments->call->reply, HF_INVALID, "ERR MAXSIZE: %s", err.message);
}

static void take_setting(struct hf_arguments *arguments, struct hf_backlog_settings *settings)
{
    if (hf_take_keyword(arguments, "maxlength", 1))
        hf_take_amount(arguments, "MAXLENGTH", 0, INT64_MAX, &settings->max_length);
    else if (hf_take_keyword(arguments, "maxsize", 1))
        take_size(arguments, &settings->max_size);
    else if (hf_take_keyword(arguments, "maxattempts", 1))
        hf_take_amount(arguments, "MAXATTEMPTS", 0, UINT32_MAX, &settings->max_attempts);
    else if (hf_take_keyword(arguments, "lease", 1))
        hf_take_queue_lease(arguments, &settings->lease_ms);
    else
        hf_reply_error(arguments->call->reply, HF_INVALID,
                       "ERR syntax error: expected MAXLENGTH, MAXSIZE, MAXATTEMPTS or LEASE, and "
                       "then its value");
}

/* QUEUE.CONFIG name [MAXLENGTH count] [MAXSIZE bytes] [MAXATTEMPTS count] [LEASE ms] */
void hf_run_queue_config(struct hf_call *call)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    bool changes = hf_arguments_go_on(&arguments);
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, changes ? HF_QUEUE_TO_MAKE : HF_QUEUE_TO_ANSWER, &queue))
        return;
    struct hf_backlog_settings settings = queue.backlog.header.settings;
    while (hf_arguments_go_on(&arguments))
        take_setting(&arguments, &settings);
    if (changes) {
        /* A lease that has lapsed did so under the old MAXATTEMPTS. */
        hf_leases_settle(&queue.backlog, HF_QUEUE_BATCH_LIMIT);
        hf_backlog_configure(&queue.backlog, settings);
    }
    hf_reply_map(call->reply, SETTING_COUNT);
    reply_settings(call->reply, &settings);
    hf_call_close_queue(call, &queue);
}

/* ... name [COUNT count] */
static void clear_some(struct hf_call *call, bool redrives)
{
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    uint64_t most = HF_QUEUE_BATCH_LIMIT;
    struct hf_named_queue queue;
    if (!hf_take_count_option(&arguments, &most) ||
        !hf_call_open_queue(call, HF_QUEUE_TO_LOOK, &queue))
        return;
    enum hf_side side = redrives ? HF_SIDE_DEAD : queue.side;
    uint64_t count = 0;
    for (struct hf_ready next; count < most && hf_messages_pop(&queue.backlog, side, &next);
         count++) {
        if (redrives)
            hf_leases_redrive(&queue.backlog, next.place.number);
        else
            hf_messages_remove(&queue.backlog, next.place.number, false);
    }
    hf_reply_integer(call->reply, (int64_t)count);
    hf_call_close_queue(call, &queue);
}

void hf_run_queue_redrive(struct hf_call *call)
{
    clear_some(call, true);
}

void hf_run_queue_purge(struct hf_call *call)
{
    clear_some(call, false);
}

/* QUEUE.DELETE name. It works on a queue whose records cannot be read, too. */
void hf_run_queue_delete(struct hf_call *call)
{
    struct hf_named_queue queue;
    if (!hf_call_open_queue(call, HF_QUEUE_TO_DELETE, &queue))
        return;
    hf_backlog_delete(&queue.backlog);
    hf_reply_integer(call->reply, queue.backlog.exists);
    hf_backlog_close(&queue.backlog);
}

struct names {
    const struct hf_rights *rights;
    struct hf_buffer sized;
    size_t count;
};

static bool add_name(void *context, struct hf_slice name)
{
    struct names *names = context;
    if (!hf_rights_cover(names->rights, name))
        return true;
    hf_put_sized(&names->sized, name);
    names->count++;
    return true;
}

/* QUEUE.LIST [prefix] */
void hf_run_queue_list(struct hf_call *call)
{
    if (call->words.count > 2) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct hf_slice prefix = call->words.count == 2 ? hf_word(call, 1) : HF_LITERAL("");
    struct names names = {.rights = hf_call_rights(call)};
    struct hf_scan scan = hf_backlog_scan(prefix);
    scan.budget = NAMES_BETWEEN_CLOCK_READINGS;
    scan.visit = add_name;
    scan.context = &names;
    uint64_t stop_at_us = hf_call_stop_at_us(call);
    while (prefix.size <= HF_BACKLOG_NAME_LIMIT && !hf_call_failed(call) &&
           hf_txn_scan(call->txn, &scan)) {
        if (hf_clock_us() >= stop_at_us)
            hf_reply_out_of_time(call, "QUEUE.LIST", "give a longer prefix");
    }
    hf_reply_array(call->reply, names.count);
    for (struct hf_reader reader = {.rest = hf_buffer_view(&names.sized)}; reader.rest.size > 0;)
        hf_reply_bulk(call->reply, hf_take_sized(&reader));
    hf_buffer_free(&names.sized);
}
