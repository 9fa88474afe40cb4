/* The commands that put, take and settle a queue's messages. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/cli/commands/queues.h"
#include "client/cli/encoding.h"
#include "client/cli/lines.h"
#include "client/cli/readers.h"
#include "proto/limits.h"

#define DELAY_LIMIT_MS (366 * DAY_MS)

static const struct tool_option option_delay = {"--delay", "DURATION",
                                                "until it can be taken, like 10s"};
static const struct tool_option option_stdin = {"--stdin", NULL,
                                                "take the body from standard input, byte for byte"};
static const struct tool_option option_lines = {"--lines", NULL, "put each line of standard input"};
static const struct tool_option option_lease = {
    "--lease", "DURATION", "until it is delivered again (default: the queue's)"};
static const struct tool_option option_wait = {"--wait", "DURATION", "for a message (default 0)"};
static const struct tool_option option_count = {"--count", "N",
                                                "up to this many messages (default 1)"};
static const struct tool_option option_raw = {"--raw", NULL,
                                              "print the body unchanged, after the line"};

/* ---- Putting ---- */

static enum hf_status put_bodies(struct job *job, const struct hf_slice *bodies, size_t count,
                                 const struct hf_put_options *options, struct hf_error *err)
{
    struct hf_message_id *ids = hf_alloc(count * sizeof(*ids));
    enum hf_status status =
        hf_queue_put_many(use_client(job), queue_of(job), bodies, count, options, ids, err);
    for (size_t i = 0; i < count && status == HF_OK; i++) {
        if (job->json)
            print_json(json_pack("{s:s}", "id", ids[i].text), "\n");
        else
            puts(ids[i].text);
    }
    free(ids);
    return status;
}

static enum hf_status put_lines(struct job *job, const struct hf_put_options *options,
                                struct hf_error *err)
{
    struct line_reader reader = {0};
    struct hf_slice lines[QUEUE_BATCH_LIMIT];
    uint64_t lines_done = 0;
    size_t count;
    enum hf_status status;
    while ((status = read_lines(&reader, lines, HF_COUNT_OF(lines), &count, err)) == HF_OK &&
           count > 0 && (status = put_bodies(job, lines, count, options, err)) == HF_OK) {
        lines_done = reader.line_count;
        (void)fflush(stdout); /* A reader of the ids that has left is no reason to stop. */
    }
    if (status != HF_OK && lines_done > 0)
        hf_error_wrap(err, "put lines 1 to %" PRIu64 ", and then stopped", lines_done);
    hf_buffer_free(&reader.pending);
    return status;
}

static enum hf_status run_queue_put(struct job *job, struct hf_error *err)
{
    size_t count = job->operand_count - 1;
    if ((count > 0) + has(job, &option_stdin) + has(job, &option_lines) != 1)
        return hf_fail(err, HF_INVALID,
                       "queue put needs its bodies from one place: write `holdfast queue put NAME "
                       "BODY...`, or --stdin or --lines in place of BODY");
    struct hf_put_options options = {.size = sizeof(options)};
    if (read_duration(job, &option_delay, 0, DELAY_LIMIT_MS, &options.delay_ms, err) != HF_OK)
        return HF_INVALID;

    if (has(job, &option_lines))
        return put_lines(job, &options, err);
    if (has(job, &option_stdin)) {
        struct hf_slice body;
        enum hf_status status = read_standard_input(job, "the body", HF_VALUE_LIMIT, &body, err);
        return status == HF_OK ? put_bodies(job, &body, 1, &options, err) : status;
    }
    return put_bodies(job, slices_of_operands(job, 1), count, &options, err);
}

const struct command queue_put_command = {
    .name = "queue put",
    .operands = "NAME BODY...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_delay, &option_stdin, &option_lines),
    .summary = "Add messages and print their ids",
    .details = "Puts all of up to 1000 bodies, or none. With --stdin or --lines, leave out BODY.\n"
               "--lines puts any number as they arrive, and skips blank lines.",
    .run = run_queue_put,
};

/* ---- Taking ---- */

static void print_message(const struct job *job, const struct hf_message *message)
{
    bool is_leased = message->receipt[0] != '\0';
    if (job->json) {
        json_t *object = json_pack("{s:s}", "id", message->id);
        set_bytes(object, "body", message->body);
        if (is_leased)
            json_object_set_new(object, "receipt", json_string(message->receipt));
        set_count(object, "attempt", message->attempt);
        print_json(object, "\n");
        return;
    }
    printf("%s%s%s %" PRIu64, message->receipt, is_leased ? " " : "", message->id,
           message->attempt);
    if (has(job, &option_raw)) {
        putchar('\n');
        print_value(message->body, true);
    } else {
        putchar(' ');
        print_rest_of_line(message->body);
    }
}

/* Frees them too. */
static enum hf_status print_messages(const struct job *job, struct hf_messages *messages,
                                     struct hf_error *err)
{
    size_t count = messages->count;
    for (size_t i = 0; i < count; i++)
        print_message(job, messages->at[i]);
    hf_messages_free(messages);
    return count > 0 ? HF_OK : hf_fail(err, HF_NOT_FOUND, "no message is ready");
}

static enum hf_status read_message_count(const struct job *job, uint64_t *count,
                                         struct hf_error *err)
{
    *count = 1;
    if (read_count(job, &option_count, QUEUE_BATCH_LIMIT, count, err) != HF_OK)
        return HF_INVALID;
    if (*count > 1 && has(job, &option_raw))
        return hf_fail(err, HF_INVALID, "--raw prints one body: leave out --count, or use --json");
    return check_raw(job, &option_raw, err);
}

static enum hf_status run_queue_take(struct job *job, struct hf_error *err)
{
    struct hf_take_options options = {.size = sizeof(options)};
    if (read_message_count(job, &options.count, err) != HF_OK ||
        read_duration(job, &option_lease, 1, QUEUE_LEASE_LIMIT_MS, &options.lease_ms, err) !=
            HF_OK ||
        read_duration(job, &option_wait, 0, HF_WAIT_LIMIT_MS, &options.wait_ms, err) != HF_OK)
        return HF_INVALID;

    struct hf_messages *messages;
    enum hf_status status = hf_queue_take(use_client(job), queue_of(job), &options, &messages, err);
    return status == HF_OK ? print_messages(job, messages, err) : status;
}

const struct command queue_take_command = {
    .name = "queue take",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_lease, &option_wait, &option_count, &option_raw),
    .summary = "Lease the next message and print it",
    .details = "Prints a line for each: RECEIPT ID ATTEMPT BODY. A body that is not plain text is\n"
               "in double quotes, with \\xHH for its other bytes. Exits 1 if none is ready when\n"
               "the wait ends. The wait is added to --timeout.",
    .run = run_queue_take,
};

static enum hf_status run_queue_peek(struct job *job, struct hf_error *err)
{
    uint64_t count;
    if (read_message_count(job, &count, err) != HF_OK)
        return HF_INVALID;

    struct hf_messages *messages;
    enum hf_status status =
        hf_queue_peek(use_client(job), queue_of(job), count, NULL, &messages, err);
    return status == HF_OK ? print_messages(job, messages, err) : status;
}

const struct command queue_peek_command = {
    .name = "queue peek",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_count, &option_raw),
    .summary = "Print the next message without taking it",
    .details = "Prints a line for each: ID ATTEMPTS BODY. Exits 1 if none is ready.",
    .run = run_queue_peek,
};

/* ---- Settling ---- */

static enum hf_status report_acks(const struct job *job, const struct hf_slice *receipts,
                                  const bool *acked, size_t count, struct hf_error *err)
{
    json_t *stale = json_array();
    for (size_t i = 0; i < count; i++) {
        if (!acked[i])
            json_array_append_new(stale, json_integer((json_int_t)i));
    }
    size_t stale_count = json_array_size(stale);
    struct hf_slice first = receipts[json_integer_value(json_array_get(stale, 0))];
    if (job->json)
        print_json(
            json_pack("{s:I, s:O}", "acked", (json_int_t)(count - stale_count), "stale", stale),
            "\n");
    json_decref(stale);
    if (stale_count == 0)
        return HF_OK;
    if (count == 1)
        return hf_fail(err, HF_NOT_FOUND,
                       "the receipt is stale: its lease has lapsed or was ended");
    return hf_fail(
        err, HF_NOT_FOUND,
        "%zu of %zu receipts are stale, the first being '%.*s': the rest are acknowledged",
        stale_count, count, (int)hf_min(first.size, 64), first.data);
}

static enum hf_status run_queue_ack(struct job *job, struct hf_error *err)
{
    size_t count = job->operand_count - 1;
    struct hf_slice *receipts = slices_of_operands(job, 1);
    for (size_t i = 0; i < count; i++)
        receipts[i] = hf_slice_trim(receipts[i]);

    bool *acked = hf_arena_alloc(&job->arena, count * sizeof(*acked));
    enum hf_status status =
        hf_queue_ack_many(use_client(job), queue_of(job), receipts, count, NULL, acked, err);
    return status == HF_OK ? report_acks(job, receipts, acked, count, err) : status;
}

const struct command queue_ack_command = {
    .name = "queue ack",
    .operands = "NAME RECEIPT...",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .summary = "Remove messages whose work is done",
    .details = "Takes up to 1000 receipts. Exits 1 if any is stale; the others still count.",
    .run = run_queue_ack,
};

static struct hf_slice receipt_of(const struct job *job)
{
    return hf_slice_trim(hf_text(job->operands[1]));
}

static enum hf_status run_queue_nack(struct job *job, struct hf_error *err)
{
    uint64_t delay_ms = 0;
    if (read_duration(job, &option_delay, 0, DELAY_LIMIT_MS, &delay_ms, err) != HF_OK)
        return HF_INVALID;

    return confirm(
        job, "nacked",
        hf_queue_nack(use_client(job), queue_of(job), receipt_of(job), delay_ms, NULL, err));
}

const struct command queue_nack_command = {
    .name = "queue nack",
    .operands = "NAME RECEIPT",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(&option_delay),
    .summary = "Give a message back",
    .details = "It keeps its place, or with --delay joins the back. After its last attempt it is\n"
               "a dead letter. Exits 1 if the receipt is stale.",
    .run = run_queue_nack,
};

static enum hf_status fetch_lease(struct job *job, uint64_t *lease_ms, struct hf_error *err)
{
    struct hf_queue_stats *stats;
    enum hf_status status = hf_queue_stats(use_client(job), queue_of(job), NULL, &stats, err);
    if (status != HF_OK)
        return status;
    *lease_ms = stats->lease_ms;
    hf_queue_stats_free(stats);
    return HF_OK;
}

static enum hf_status run_queue_extend(struct job *job, struct hf_error *err)
{
    uint64_t lease_ms;
    enum hf_status status =
        has(job, &option_lease)
            ? read_duration(job, &option_lease, 1, QUEUE_LEASE_LIMIT_MS, &lease_ms, err)
            : fetch_lease(job, &lease_ms, err);
    if (status == HF_OK)
        status =
            hf_queue_extend(use_client(job), queue_of(job), receipt_of(job), lease_ms, NULL, err);
    return confirm(job, "extended", status);
}

const struct command queue_extend_command = {
    .name = "queue extend",
    .operands = "NAME RECEIPT",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(&option_lease),
    .summary = "Give a message a new lease",
    .details = "It runs from now, and the receipt stays the same. Exits 1 if that is stale.",
    .run = run_queue_extend,
};
