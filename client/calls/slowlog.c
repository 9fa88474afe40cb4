#include <holdfast/slowlog.h>

#include <stdlib.h>

#include "base/memory.h"
#include "client/op/op.h"
#include "client/op/result.h"

enum {
    LOG_LIMIT = 32 /* More than a group has members. */
};

struct owned_logs {
    struct hf_slowlogs logs;
    struct hf_member_slowlog *each[LOG_LIMIT];
};

struct gathering {
    struct hf_slowlogs **result;
    struct owned_logs *owned; /* NULL until a member has answered. */
};

static void take_requests(struct hf_result_builder *builder, void *record)
{
    static const struct hf_map_key keys[] = {
        HF_MAP_KEY("time", hf_result_take_number, struct hf_slow_request, time_ms),
        HF_MAP_KEY("duration", hf_result_take_number, struct hf_slow_request, duration_us),
        HF_MAP_KEY("how", hf_result_take_name, struct hf_slow_request, how),
        HF_MAP_KEY("command", hf_result_take_bytes, struct hf_slow_request, command),
        HF_MAP_KEY("script", hf_result_take_word, struct hf_slow_request, script),
        HF_MAP_KEY("arguments", hf_result_take_number, struct hf_slow_request, argument_count),
        HF_MAP_KEY("size", hf_result_take_number, struct hf_slow_request, size),
        HF_MAP_KEY("others", hf_result_take_number, struct hf_slow_request, other_count),
        HF_MAP_KEY("client", hf_result_take_word, struct hf_slow_request, client),
        HF_MAP_KEY("client-name", hf_result_take_bytes, struct hf_slow_request, client_name),
    };
    struct hf_member_slowlog *log = record;
    log->requests = hf_result_take_maps(builder, keys, HF_COUNT_OF(keys),
                                        sizeof(struct hf_slow_request), &log->request_count);
}

/* A member may be known by two addresses. */
static bool is_wanted(const struct owned_logs *owned, const struct hf_member_slowlog *log)
{
    for (size_t i = 0; i < owned->logs.count; i++) {
        if (strcmp(owned->each[i]->member, log->member) == 0)
            return false;
    }
    return owned->logs.count < LOG_LIMIT;
}

static enum hf_status decode_log(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    static const struct hf_map_key keys[] = {
        HF_MAP_KEY("member", hf_result_take_name, struct hf_member_slowlog, member),
        HF_MAP_KEY("threshold", hf_result_take_number, struct hf_member_slowlog, threshold_us),
        HF_MAP_KEY_FOR_WHOLE("requests", take_requests),
    };
    (void)err;
    struct hf_result_builder builder;
    struct hf_member_slowlog *log = hf_result_begin(&builder, &reply->values, sizeof(*log));
    hf_result_take_map(&builder, keys, HF_COUNT_OF(keys), log);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;

    struct gathering *gathering = op->state;
    if (gathering->owned == NULL)
        gathering->owned = hf_alloc(sizeof(*gathering->owned));
    struct owned_logs *owned = gathering->owned;
    owned->logs.at = (const struct hf_member_slowlog *const *)owned->each;
    if (is_wanted(owned, log))
        owned->each[owned->logs.count++] = log;
    else
        free(log);
    reply->is_second_best = true;
    return HF_OK;
}

void hf_slowlogs_free(struct hf_slowlogs *logs)
{
    if (logs == NULL)
        return;
    struct owned_logs *owned = HF_CONTAINER_OF(logs, struct owned_logs, logs);
    for (size_t i = 0; i < logs->count; i++)
        free(owned->each[i]);
    free(owned);
}

static void deliver_logs(struct hf_op *op, enum hf_status status)
{
    const struct gathering *gathering = op->state;
    if (status == HF_OK)
        *gathering->result = &gathering->owned->logs;
    else if (gathering->owned != NULL)
        hf_slowlogs_free(&gathering->owned->logs);
}

struct hf_op *hf_slowlogs_op(const struct hf_call_options *options, struct hf_slowlogs **logs)
{
    static const struct hf_op_type type = {.is_about_member = true,
                                           .asks_everyone = true,
                                           .decode = decode_log,
                                           .conclude = deliver_logs};
    struct gathering gathering = {.result = logs};
    *logs = NULL;
    struct hf_op *op = hf_op_create(&type, &gathering, sizeof(gathering));
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SLOWLOG");
    hf_op_add_text(op, "DETAILS");
    return op;
}

enum hf_status hf_slowlogs(struct hf_client *client, const struct hf_call_options *options,
                           struct hf_slowlogs **logs, struct hf_error *err)
{
    return hf_op_run(client, hf_slowlogs_op(options, logs), err);
}
