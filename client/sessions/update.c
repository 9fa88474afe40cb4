/* The calls that change a session's fields. Each is one SESSION.UPDATE. */
#include "client/calls/batch.h"
#include "client/sessions/request.h"
#include "proto/session_limits.h"

_Static_assert(sizeof(struct hf_update_options) == 32, "no padding");
_Static_assert(sizeof(struct hf_edit) == 16 + 2 * sizeof(struct hf_slice), "no padding");

struct update {
    struct hf_version *version; /* Either may be NULL. */
    int64_t *sums;
    size_t sum_count;
};

static enum hf_status decode_update(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct update *update = op->state;
    hf_values_take_array_of(&reply->values, 2);
    struct hf_version version = hf_values_take_version(&reply->values);
    hf_values_take_array_of(&reply->values, update->sum_count);
    struct hf_values sums = reply->values;
    for (size_t i = 0; i < update->sum_count; i++)
        hf_values_take_integer(&reply->values, INT64_MIN, INT64_MAX);
    if (!hf_values_end(&reply->values))
        return HF_CORRUPT;

    if (update->version != NULL)
        *update->version = version;
    for (size_t i = 0; update->sums != NULL && i < update->sum_count; i++)
        update->sums[i] = hf_values_take_integer(&sums, INT64_MIN, INT64_MAX);
    return HF_OK;
}

/* `expected` is a save's version, and otherwise NULL. */
static struct hf_op *begin_update(struct hf_slice id, const struct hf_version *expected,
                                  const struct hf_update_options *given, struct update results)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_update};
    struct hf_op *op = hf_op_create(&type, &results, sizeof(results));
    struct hf_update_options options;
    hf_op_read_options(op, given, &options, sizeof(options),
                       HF_SIZE_THROUGH(struct hf_update_options, token));
    bool has_version = options.version.epoch != 0 || options.version.index != 0;
    if (has_version && expected != NULL)
        hf_op_refuse(op, HF_INVALID, "a save takes no version in its options: leave that 0");

    hf_op_add_text(op, "SESSION.UPDATE");
    hf_op_changes(op, hf_op_add_id(op, id));
    if (has_version || expected != NULL) {
        hf_op_add_text(op, "IFVERSION");
        hf_op_add_version(op, expected != NULL ? *expected : options.version);
    }
    if (options.token != 0) {
        hf_op_add_text(op, "FENCE");
        hf_op_add_token(op, options.token);
    }
    return op;
}

static void add_set(struct hf_op *op, struct hf_field field)
{
    hf_op_add_text(op, "SET");
    hf_op_add_field_name(op, field.name);
    hf_op_check_fields(op, &field, 1);
    hf_op_add(op, field.value);
}

static void add_edit(struct hf_op *op, const struct hf_edit *edit)
{
    struct update *update = op->state;
    if (edit->reserved != 0)
        hf_op_refuse(op, HF_INVALID, "an edit's `reserved` is %u: leave it 0", edit->reserved);
    switch ((enum hf_edit_kind)edit->kind) {
    case HF_EDIT_SET: add_set(op, (struct hf_field){edit->name, edit->value}); return;
    case HF_EDIT_DELETE:
        hf_op_add_text(op, "DEL");
        hf_op_add_field_name(op, edit->name);
        return;
    case HF_EDIT_INCREMENT:
        hf_op_add_text(op, "INCR");
        hf_op_add_field_name(op, edit->name);
        hf_op_add_i64(op, edit->delta);
        update->sum_count++;
        return;
    }
    hf_op_refuse(op, HF_INVALID, "an edit's kind is %d: give an enum hf_edit_kind",
                 (int)edit->kind);
}

struct hf_op *hf_session_update_op(struct hf_slice id, const struct hf_edit *edits,
                                   size_t edit_count, const struct hf_update_options *options,
                                   struct hf_version *version, int64_t *sums)
{
    struct hf_op *op =
        begin_update(id, NULL, options, (struct update){.version = version, .sums = sums});
    if (edit_count > HF_EDIT_COUNT_LIMIT)
        hf_op_refuse(op, HF_TOO_LARGE, "there are %zu edits: give at most %d", edit_count,
                     HF_EDIT_COUNT_LIMIT);
    for (size_t i = 0; i < edit_count && op->refusal == HF_OK; i++)
        add_edit(op, &edits[i]);
    return op;
}

static struct hf_result read_update(struct hf_values *values)
{
    hf_values_take_array_of(values, 2);
    struct hf_result result = {.version = hf_values_take_version(values)};
    hf_values_skip(values);
    return result;
}

void hf_batch_session_update(struct hf_batch *batch, struct hf_slice id,
                             const struct hf_edit *edits, size_t edit_count,
                             const struct hf_update_options *options)
{
    hf_batch_add(batch, hf_session_update_op(id, edits, edit_count, options, NULL, NULL),
                 read_update);
}

struct hf_op *hf_session_set_op(struct hf_slice id, struct hf_slice name, struct hf_slice value,
                                const struct hf_update_options *options)
{
    struct hf_edit edit = {.kind = HF_EDIT_SET, .name = name, .value = value};
    return hf_session_update_op(id, &edit, 1, options, NULL, NULL);
}

struct hf_op *hf_session_delete_op(struct hf_slice id, struct hf_slice name,
                                   const struct hf_update_options *options)
{
    struct hf_edit edit = {.kind = HF_EDIT_DELETE, .name = name};
    return hf_session_update_op(id, &edit, 1, options, NULL, NULL);
}

struct hf_op *hf_session_increment_op(struct hf_slice id, struct hf_slice name, int64_t delta,
                                      const struct hf_update_options *options, int64_t *sum)
{
    struct hf_edit edit = {.kind = HF_EDIT_INCREMENT, .name = name, .delta = delta};
    return hf_session_update_op(id, &edit, 1, options, NULL, sum);
}

struct hf_op *hf_session_save_op(struct hf_slice id, struct hf_version expected,
                                 const struct hf_field *fields, size_t field_count,
                                 const struct hf_update_options *options,
                                 struct hf_version *version)
{
    struct hf_op *op = begin_update(id, &expected, options, (struct update){.version = version});
    hf_op_check_fields(op, fields, field_count);
    hf_op_add_text(op, "CLEAR");
    for (size_t i = 0; i < field_count && op->refusal == HF_OK; i++)
        add_set(op, fields[i]);
    return op;
}
