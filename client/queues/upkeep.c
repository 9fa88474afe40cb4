/* The calls on a queue as a whole. */
#include <stdlib.h>

#include "client/op/result.h"
#include "client/queues/request.h"

_Static_assert(sizeof(struct hf_queue_options) == 40, "no padding");

static enum hf_status decode_settings(struct hf_op *op, struct hf_reply *reply,
                                      struct hf_error *err)
{
    (void)op, (void)err;
    for (size_t left = 2 * hf_values_take_map(&reply->values); left > 0; left--)
        hf_values_skip(&reply->values);
    return hf_values_end(&reply->values) ? HF_OK : HF_CORRUPT;
}

struct hf_op *hf_queue_configure_op(struct hf_slice name, const struct hf_queue_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_settings};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    struct hf_queue_options known;
    hf_op_read_options(op, options, &known, sizeof(known),
                       HF_SIZE_THROUGH(struct hf_queue_options, lease_ms));
    hf_op_add_queue_command(op, "QUEUE.CONFIG", name);
    hf_op_add_setting(op, "MAXLENGTH", known.max_length);
    hf_op_add_setting(op, "MAXSIZE", known.max_size);
    hf_op_add_setting(op, "MAXATTEMPTS", known.max_attempts);
    hf_op_add_option(op, "LEASE", known.lease_ms);
    return op;
}

#define STATISTIC(name, member)                                                                    \
    HF_MAP_KEY(name, hf_result_take_number, struct hf_queue_stats, member)

static const struct hf_map_key stats_keys[] = {
    STATISTIC("ready", ready),
    STATISTIC("delayed", delayed),
    STATISTIC("leased", leased),
    STATISTIC("dead", dead),
    STATISTIC("size", size),
    STATISTIC("oldest-ms", oldest_ms),
    STATISTIC("put", put),
    STATISTIC("acked", acked),
    STATISTIC("redelivered", redelivered),
    STATISTIC("dead-lettered", dead_lettered),
    STATISTIC("max-length", max_length),
    STATISTIC("max-size", max_size),
    STATISTIC("max-attempts", max_attempts),
    STATISTIC("lease-ms", lease_ms),
};

static enum hf_status decode_stats(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_result_builder builder;
    struct hf_queue_stats *stats = hf_result_begin(&builder, &reply->values, sizeof(*stats));
    hf_result_take_map(&builder, stats_keys, HF_COUNT_OF(stats_keys), stats);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    **(struct hf_queue_stats ***)op->state = stats;
    return HF_OK;
}

struct hf_op *hf_queue_stats_op(struct hf_slice name, const struct hf_call_options *options,
                                struct hf_queue_stats **stats)
{
    static const struct hf_op_type type = {.decode = decode_stats};
    *stats = NULL;
    struct hf_op *op = hf_op_create(&type, &stats, sizeof(stats));
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, "QUEUE.STATS", name);
    return op;
}

void hf_queue_stats_free(struct hf_queue_stats *stats)
{
    free(stats);
}

static struct hf_op *move_messages(const char *command, struct hf_slice name, size_t count,
                                   const struct hf_call_options *options, uint64_t *done)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_count};
    struct hf_op *op = hf_op_create(&type, &done, sizeof(done));
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, command, name);
    hf_op_add_count(op, count);
    return op;
}

struct hf_op *hf_queue_redrive_op(struct hf_slice name, size_t count,
                                  const struct hf_call_options *options, uint64_t *done)
{
    return move_messages("QUEUE.REDRIVE", name, count, options, done);
}

struct hf_op *hf_queue_purge_op(struct hf_slice name, size_t count,
                                const struct hf_call_options *options, uint64_t *done)
{
    return move_messages("QUEUE.PURGE", name, count, options, done);
}

static enum hf_status decode_deletion(struct hf_op *op, struct hf_reply *reply,
                                      struct hf_error *err)
{
    (void)op;
    return hf_decode_whether_found(reply, "no such queue: it was never used, or was deleted", err);
}

struct hf_op *hf_queue_delete_op(struct hf_slice name, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_deletion};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, "QUEUE.DELETE", name);
    return op;
}

static enum hf_status decode_list(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_result_builder builder;
    struct hf_queue_list *list = hf_result_begin(&builder, &reply->values, sizeof(*list));
    list->count = hf_values_take_array(&reply->values);
    struct hf_slice *names = hf_result_room(&builder, list->count * sizeof(*names));
    for (size_t i = 0; i < list->count; i++)
        hf_result_take_bytes(&builder, &names[i]);
    list->names = names;
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    **(struct hf_queue_list ***)op->state = list;
    return HF_OK;
}

struct hf_op *hf_queue_list_op(struct hf_slice prefix, const struct hf_call_options *options,
                               struct hf_queue_list **list)
{
    static const struct hf_op_type type = {.decode = decode_list};
    *list = NULL;
    struct hf_op *op = hf_op_create(&type, &list, sizeof(list));
    hf_op_take_options(op, options);
    hf_op_add_queue_command(op, "QUEUE.LIST", prefix);
    return op;
}

void hf_queue_list_free(struct hf_queue_list *list)
{
    free(list);
}
