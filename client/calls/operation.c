#include "client/calls/operation.h"

#include "proto/limits.h"
#include "proto/session_limits.h"
#include "proto/topic.h"

#define DATABASE 0
#define PTTL_OF_MISSING_KEY (-2)

#define CONDITION(name) (1U << (name))
#define ANY_TEST (CONDITION(HF_IF_ABSENT) | CONDITION(HF_IF_PRESENT) | CONDITION(HF_IF_VERSION))

static const struct row {
    const char *command;
    const char *name;
    bool writes;
    bool takes_ttl;
    unsigned conditions; /* Besides HF_ALWAYS. */
} rows[] = {
    [HF_OPERATION_GET] = {"HF.GET", "a get", .writes = false},
    [HF_OPERATION_SET] = {"HF.SET", "a set", .writes = true, .takes_ttl = true,
                          .conditions = ANY_TEST},
    [HF_OPERATION_DELETE] = {"HF.DEL", "a delete", .writes = true,
                             .conditions = CONDITION(HF_IF_VERSION)},
    [HF_OPERATION_INCREMENT] = {"HF.INCR", "an increment", .writes = true, .takes_ttl = true},
    [HF_OPERATION_CHECK] = {"HF.CHECK", "a check", .conditions = ANY_TEST},
    [HF_OPERATION_TTL] = {"PTTL", "a ttl", .writes = false},
    [HF_OPERATION_EXPIRE] = {"PEXPIRE", "an expire", .writes = true, .takes_ttl = true},
    [HF_OPERATION_PERSIST] = {"PERSIST", "a persist", .writes = true},
    [HF_OPERATION_CHECK_LOCK] = {"LOCK.CHECK", "a check of a lock", .writes = false},
};

bool hf_operation_writes(enum hf_operation_kind kind)
{
    return rows[kind].writes;
}

uint64_t hf_operation_topic(const struct hf_operation *operation)
{
    return hf_topic_of(DATABASE, operation->key);
}

static enum hf_status check_sizes(const struct hf_operation *operation, struct hf_error *err)
{
    if (operation->kind == HF_OPERATION_CHECK_LOCK && operation->key.size > HF_LOCK_NAME_LIMIT)
        return hf_fail(err, HF_TOO_LARGE,
                       "the lock's name has %zu bytes: shorten it to at most %zu",
                       operation->key.size, (size_t)HF_LOCK_NAME_LIMIT);
    if (operation->key.size > HF_KEY_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "the key has %zu bytes: shorten it to at most %zu",
                       operation->key.size, HF_KEY_LIMIT);
    if (operation->value.size > HF_VALUE_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "the value has %zu bytes: keep it to at most %zu",
                       operation->value.size, HF_VALUE_LIMIT);
    return HF_OK;
}

static enum hf_status check_ttl(const struct hf_operation *operation, struct hf_error *err)
{
    const struct hf_write_options *options = &operation->options;
    const char *name = rows[operation->kind].name;
    if (options->ttl_ms != 0 && !rows[operation->kind].takes_ttl)
        return hf_fail(err, HF_INVALID, "%s takes no ttl_ms: leave it 0", name);
    if (options->keep_ttl && operation->kind != HF_OPERATION_SET)
        return hf_fail(err, HF_INVALID, "%s takes no keep_ttl: leave it 0", name);
    if (options->keep_ttl && options->ttl_ms != 0)
        return hf_fail(err, HF_INVALID, "ttl_ms and keep_ttl exclude each other: set only one");
    if (options->ttl_ms > INT64_MAX)
        return hf_fail(err, HF_INVALID, "ttl_ms is out of range: check that it is not negative");
    if (options->ttl_ms == 0 && operation->kind == HF_OPERATION_EXPIRE)
        return hf_fail(err, HF_INVALID, "ttl_ms is 0: give more, or delete or persist the key");
    return HF_OK;
}

static enum hf_status check_condition(const struct hf_operation *operation, struct hf_error *err)
{
    const struct hf_write_options *options = &operation->options;
    const struct row *row = &rows[operation->kind];
    uint32_t condition = options->condition;
    /* Ignoring it would turn a forgotten condition into a blind write. */
    if (condition != HF_IF_VERSION && (options->version.epoch != 0 || options->version.index != 0))
        return hf_fail(err, HF_INVALID, "a version is given: set the condition HF_IF_VERSION");
    if (condition == HF_ALWAYS && operation->kind == HF_OPERATION_CHECK)
        return hf_fail(err, HF_INVALID, "a check has no condition: give it one");
    if (condition != HF_ALWAYS &&
        (condition > HF_IF_VERSION || (row->conditions & CONDITION(condition)) == 0))
        return hf_fail(err, HF_INVALID, "%s does not take condition %u: use a check in a batch",
                       row->name, condition);
    return HF_OK;
}

static void add_options(const struct hf_operation *operation, struct hf_op *op)
{
    const struct hf_write_options *options = &operation->options;
    if (options->condition == HF_IF_ABSENT)
        hf_op_add_text(op, "NX");
    if (options->condition == HF_IF_PRESENT)
        hf_op_add_text(op, "XX");
    if (options->condition == HF_IF_VERSION) {
        hf_op_add_text(op, "IFVERSION");
        hf_op_add_version(op, options->version);
    }
    if (options->keep_ttl)
        hf_op_add_text(op, "KEEPTTL");
    if (options->ttl_ms != 0) {
        if (operation->kind != HF_OPERATION_EXPIRE)
            hf_op_add_text(op, "PX");
        hf_op_add_u64(op, options->ttl_ms);
    }
}

void hf_operation_spell(const struct hf_operation *operation, struct hf_op *op)
{
    struct hf_error err;
    if (!hf_op_check(op, check_sizes(operation, &err), &err) ||
        !hf_op_check(op, check_ttl(operation, &err), &err) ||
        !hf_op_check(op, check_condition(operation, &err), &err))
        return;

    hf_op_add_text(op, rows[operation->kind].command);
    hf_op_add(op, operation->key);
    if (operation->kind == HF_OPERATION_SET)
        hf_op_add(op, operation->value);
    if (operation->kind == HF_OPERATION_INCREMENT)
        hf_op_add_i64(op, operation->delta);
    if (operation->kind == HF_OPERATION_CHECK_LOCK)
        hf_op_add_u64(op, operation->token);
    add_options(operation, op);
    if (hf_operation_writes(operation->kind))
        hf_op_changes(op, hf_operation_topic(operation));
}

static struct hf_result take_record(struct hf_values *values)
{
    if (hf_values_take_null(values))
        return (struct hf_result){.status = HF_NOT_FOUND};
    struct hf_result result = {0};
    hf_values_take_array_of(values, 3);
    result.value = hf_values_take_bulk(values);
    result.version = hf_values_take_version(values);
    result.ttl_ms = hf_values_take_integer(values, HF_NO_TTL, INT64_MAX);
    return result;
}

struct hf_result hf_operation_result(enum hf_operation_kind kind, struct hf_values *values)
{
    struct hf_result result = {0};
    switch (kind) {
    case HF_OPERATION_GET: result = take_record(values); break;
    case HF_OPERATION_SET: result.version = hf_values_take_version(values); break;
    case HF_OPERATION_CHECK:
    case HF_OPERATION_CHECK_LOCK: hf_values_take_word(values, "OK"); break;
    case HF_OPERATION_INCREMENT:
        result.sum = hf_values_take_integer(values, INT64_MIN, INT64_MAX);
        break;
    case HF_OPERATION_TTL:
        result.ttl_ms = hf_values_take_integer(values, PTTL_OF_MISSING_KEY, INT64_MAX);
        result.status = result.ttl_ms == PTTL_OF_MISSING_KEY ? HF_NOT_FOUND : HF_OK;
        break;
    case HF_OPERATION_DELETE:
    case HF_OPERATION_EXPIRE:
        result.status = hf_values_take_integer(values, 0, 1) == 0 ? HF_NOT_FOUND : HF_OK;
        break;
    case HF_OPERATION_PERSIST: /* Its 0 means either no key or no deadline. */
        hf_values_take_integer(values, 0, 1);
        break;
    }
    return result;
}
