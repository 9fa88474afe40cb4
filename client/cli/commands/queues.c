/* The commands that look after a queue, and the family `queue`. */
#include "client/cli/commands/queues.h"

#include <inttypes.h>

#include "client/cli/columns.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/units.h"

static const struct tool_option option_max_length = {"--max-length", "N",
                                                     "messages that it may hold"};
static const struct tool_option option_max_size = {"--max-size", "SIZE",
                                                   "their size together, like 1GB"};
static const struct tool_option option_max_attempts = {
    "--max-attempts", "N", "deliveries before a message is a dead letter"};
static const struct tool_option option_lease = {"--lease", "DURATION",
                                                "for a take that names none"};
static const struct tool_option option_count = {"--count", "N", "at most this many (default: all)"};

/* ---- Statistics and settings ---- */

static json_t *json_of_settings(const struct hf_queue_stats *stats)
{
    json_t *object = json_object();
    set_setting(object, "max_length", stats->max_length);
    set_setting(object, "max_size", stats->max_size);
    set_setting(object, "max_attempts", stats->max_attempts);
    set_count(object, "lease_ms", stats->lease_ms);
    return object;
}

static json_t *json_of_queue(struct hf_slice name, const struct hf_queue_stats *stats)
{
    json_t *object = json_object();
    set_bytes(object, "name", name);
    set_count(object, "ready", stats->ready);
    set_count(object, "delayed", stats->delayed);
    set_count(object, "leased", stats->leased);
    set_count(object, "dead", stats->dead);
    set_count(object, "size", stats->size);
    set_count(object, "oldest_ms", stats->oldest_ms);
    set_count(object, "put", stats->put);
    set_count(object, "acked", stats->acked);
    set_count(object, "redelivered", stats->redelivered);
    set_count(object, "dead_lettered", stats->dead_lettered);
    json_object_update_new(object, json_of_settings(stats));
    return object;
}

static void print_line(const char *name, const char *text)
{
    printf("%-15s%s\n", name, text);
}

static void print_number(const char *name, uint64_t number)
{
    printf("%-15s%" PRIu64 "\n", name, number);
}

static void print_limit(const char *name, uint64_t limit)
{
    if (limit == 0)
        print_line(name, "off");
    else
        print_number(name, limit);
}

static void print_settings(const struct hf_queue_stats *stats)
{
    struct quantity max_size = format_size(stats->max_size);
    print_limit("max-length", stats->max_length);
    print_line("max-size", stats->max_size == 0 ? "off" : max_size.text);
    print_limit("max-attempts", stats->max_attempts);
    print_line("lease", format_duration(stats->lease_ms).text);
}

static void print_stats(const struct hf_queue_stats *stats)
{
    print_number("ready", stats->ready);
    print_number("delayed", stats->delayed);
    print_number("leased", stats->leased);
    print_number("dead", stats->dead);
    print_line("size", format_size(stats->size).text);
    print_line("oldest", format_seconds(stats->oldest_ms).text);
    putchar('\n');
    print_number("put", stats->put);
    print_number("acked", stats->acked);
    print_number("redelivered", stats->redelivered);
    print_number("dead-lettered", stats->dead_lettered);
    putchar('\n');
    print_settings(stats);
}

static enum hf_status run_queue_stats(struct job *job, struct hf_error *err)
{
    struct hf_queue_stats *stats;
    enum hf_status status = hf_queue_stats(use_client(job), queue_of(job), NULL, &stats, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_json(json_of_queue(queue_of(job), stats), "\n");
    else
        print_stats(stats);
    hf_queue_stats_free(stats);
    return HF_OK;
}

static const struct command queue_stats_command = {
    .name = "queue stats",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Count a queue's messages",
    .details =
        "Shows how many are in each state now, how long the next has been ready, the totals\n"
        "since the queue was made, and its settings.",
    .run = run_queue_stats,
};

static enum hf_status run_queue_config(struct job *job, struct hf_error *err)
{
    struct hf_queue_options options = {.size = sizeof(options)};
    if (read_setting(job, &option_max_length, SETTING_COUNT, &options.max_length, err) != HF_OK ||
        read_setting(job, &option_max_size, SETTING_SIZE, &options.max_size, err) != HF_OK ||
        read_setting(job, &option_max_attempts, SETTING_COUNT, &options.max_attempts, err) !=
            HF_OK ||
        read_duration(job, &option_lease, 1, QUEUE_LEASE_LIMIT_MS, &options.lease_ms, err) != HF_OK)
        return HF_INVALID;

    struct hf_client *client = use_client(job);
    bool changes = options.max_length != 0 || options.max_size != 0 || options.max_attempts != 0 ||
                   options.lease_ms != 0;
    struct hf_queue_stats *stats;
    enum hf_status status =
        changes ? hf_queue_configure(client, queue_of(job), &options, err) : HF_OK;
    if (status == HF_OK)
        status = hf_queue_stats(client, queue_of(job), NULL, &stats, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_json(json_of_settings(stats), "\n");
    else
        print_settings(stats);
    hf_queue_stats_free(stats);
    return HF_OK;
}

static const struct command queue_config_command = {
    .name = "queue config",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_max_length, &option_max_size, &option_max_attempts, &option_lease),
    .summary = "Change a queue's settings, and print them",
    .details =
        "An option that is left out keeps its value, and `off` or 0 lifts a limit. Lowering\n"
        "one removes nothing.",
    .run = run_queue_config,
};

/* Adds it to `queues` with --json, and otherwise to `table`. */
static enum hf_status describe(struct job *job, struct hf_slice name, json_t *queues,
                               struct hf_buffer *table, struct hf_error *err)
{
    struct hf_queue_stats *stats;
    enum hf_status status = hf_queue_stats(use_client(job), name, NULL, &stats, err);
    if (status != HF_OK)
        return status;
    if (job->json) {
        json_array_append_new(queues, json_of_queue(name, stats));
    } else {
        append_word(table, name);
        hf_buffer_printf(table, "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s\n",
                         stats->ready, stats->delayed, stats->leased, stats->dead,
                         format_size(stats->size).text, format_seconds(stats->oldest_ms).text);
    }
    hf_queue_stats_free(stats);
    return HF_OK;
}

static enum hf_status run_queue_list(struct job *job, struct hf_error *err)
{
    struct hf_queue_list *list;
    struct hf_slice prefix = hf_text(job->operand_count > 0 ? job->operands[0] : "");
    enum hf_status status = hf_queue_list(use_client(job), prefix, NULL, &list, err);
    if (status != HF_OK)
        return status;

    json_t *queues = json_array();
    struct hf_buffer table = {0};
    hf_buffer_printf(&table, "NAME\tREADY\tDELAYED\tLEASED\tDEAD\tSIZE\tOLDEST\n");
    for (size_t i = 0; i < list->count && status == HF_OK; i++)
        status = describe(job, list->names[i], queues, &table, err);
    if (status == HF_OK && job->json)
        print_json(json_pack("{s:O}", "queues", queues), "\n");
    else if (status == HF_OK)
        print_columns(hf_buffer_view(&table));
    hf_buffer_free(&table);
    json_decref(queues);
    hf_queue_list_free(list);
    return status;
}

static const struct command queue_list_command = {
    .name = "queue list",
    .operands = "[PREFIX]",
    .most_operands = 1,
    .summary = "List the queues, and what they hold",
    .details = "OLDEST is how long the next message has been ready.",
    .run = run_queue_list,
};

/* ---- Dealing with many messages ---- */

struct sweep {
    enum hf_status (*call)(struct hf_client *client, struct hf_slice name, size_t count,
                           const struct hf_call_options *options, uint64_t *done,
                           struct hf_error *err);
    const char *verb; /* In the past tense. */
    bool is_of_dead;
};

/* Stops at as many as there were at the start, for more may come as fast as they go. */
static enum hf_status run_sweep(struct job *job, struct sweep sweep, struct hf_error *err)
{
    uint64_t most = INT64_MAX;
    if (read_count(job, &option_count, INT64_MAX, &most, err) != HF_OK)
        return HF_INVALID;

    struct hf_queue_stats *stats;
    enum hf_status status = hf_queue_stats(use_client(job), queue_of(job), NULL, &stats, err);
    if (status != HF_OK)
        return status;
    most = hf_min(most, sweep.is_of_dead ? stats->dead : stats->ready);
    hf_queue_stats_free(stats);

    uint64_t total = 0;
    for (uint64_t done = 1; done > 0 && total < most; total += done) {
        status = sweep.call(use_client(job), queue_of(job), hf_min(most - total, QUEUE_BATCH_LIMIT),
                            NULL, &done, err);
        if (status != HF_OK && total > 0)
            hf_error_wrap(err, "%s %" PRIu64 ", and then stopped", sweep.verb, total);
        if (status != HF_OK)
            return status;
    }
    print_count(job, sweep.verb, total);
    return HF_OK;
}

static enum hf_status run_queue_redrive(struct job *job, struct hf_error *err)
{
    return run_sweep(
        job, (struct sweep){.call = hf_queue_redrive, .verb = "moved", .is_of_dead = true}, err);
}

static const struct command queue_redrive_command = {
    .name = "queue redrive",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_count),
    .summary = "Move dead letters back to the queue",
    .details = "They join the back, with no attempts. Prints how many, which may be 0.",
    .run = run_queue_redrive,
};

static enum hf_status run_queue_purge(struct job *job, struct hf_error *err)
{
    return run_sweep(job, (struct sweep){.call = hf_queue_purge, .verb = "purged"}, err);
}

static const struct command queue_purge_command = {
    .name = "queue purge",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_count),
    .summary = "Discard the messages that are ready",
    .details = "The next goes first. Those that are delayed or leased stay. Prints how many went.",
    .run = run_queue_purge,
};

static enum hf_status run_queue_delete(struct job *job, struct hf_error *err)
{
    return confirm(job, "deleted", hf_queue_delete(use_client(job), queue_of(job), NULL, err));
}

static const struct command queue_delete_command = {
    .name = "queue delete",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Delete a queue and all its messages",
    .details = "Its dead letters and settings go too. Exits 1 if there is no such queue.",
    .run = run_queue_delete,
};

const struct command queue_command = {
    .name = "queue",
    .operands = "COMMAND",
    .summary = "Put, take and acknowledge messages",
    .details = "A message is delivered again unless it is acknowledged before its lease lapses.\n"
               "After its last attempt it moves to the queue NAME:dead.",
    .family = COMMANDS(&queue_put_command, &queue_take_command, &queue_ack_command,
                       &queue_nack_command, &queue_extend_command, &queue_peek_command,
                       &queue_stats_command, &queue_config_command, &queue_list_command,
                       &queue_redrive_command, &queue_purge_command, &queue_delete_command),
};
