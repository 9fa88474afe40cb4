#include "server/sessions/fields.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "proto/session_limits.h"

/* One field while the edits to its name are made. */
struct draft {
    bool exists;
    struct hf_packed_field field;
    char digits[sizeof("-9223372036854775808")]; /* The value, after an increment. */
};

struct packer {
    struct hf_buffer *out;
    size_t count;
    size_t size; /* Of the names and values. */
};

bool hf_fields_are_whole(struct hf_fields fields)
{
    struct hf_packed_field field;
    while (hf_fields_take(&fields, &field))
        continue;
    return fields.count == 0 && fields.packed.size == 0;
}

/* Past a limit it only counts, so that the error can say by how much. */
static void pack(struct packer *packer, struct hf_packed_field field)
{
    packer->count++;
    packer->size += field.name.size + field.value.size;
    if (packer->count > HF_FIELD_COUNT_LIMIT || packer->size > HF_SESSION_SIZE_LIMIT)
        return;
    hf_put_sized(packer->out, field.name);
    hf_put_sized(packer->out, field.value);
}

static enum hf_status check_limits(const struct packer *packer, struct hf_error *err)
{
    if (packer->count > HF_FIELD_COUNT_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "the session would have %zu fields; the limit is %d",
                       packer->count, HF_FIELD_COUNT_LIMIT);
    if (packer->size > HF_SESSION_SIZE_LIMIT)
        return hf_fail(err, HF_TOO_LARGE,
                       "the session would hold %zu bytes of names and values; the limit is %zu",
                       packer->size, HF_SESSION_SIZE_LIMIT);
    return HF_OK;
}

static enum hf_status increment(struct draft *draft, struct hf_field_edit *edit,
                                struct hf_error *err)
{
    int64_t number = 0;
    if (draft->exists && !hf_parse_i64(draft->field.value, &number))
        return hf_fail(err, HF_INVALID, "the field's value is not an integer");
    if (__builtin_add_overflow(number, edit->delta, &edit->result))
        return hf_fail(err, HF_INVALID, "increment or decrement would overflow");
    int length = snprintf(draft->digits, sizeof(draft->digits), "%" PRId64, edit->result);
    draft->field.value = hf_slice_of(draft->digits, length);
    return HF_OK;
}

static enum hf_status make_edit(struct draft *draft, struct hf_field_edit *edit,
                                struct hf_error *err)
{
    if (edit->name.size > HF_FIELD_NAME_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "a field's name has %zu bytes; the limit is %zu",
                       edit->name.size, HF_FIELD_NAME_LIMIT);
    enum hf_status status = HF_OK;
    switch (edit->kind) {
    case HF_FIELD_SET: draft->field.value = edit->value; break;
    case HF_FIELD_DELETE: edit->result = draft->exists; break;
    case HF_FIELD_INCREMENT: status = increment(draft, edit, err); break;
    }
    draft->exists = edit->kind != HF_FIELD_DELETE;
    return status;
}

/* Packs the fields that come before the draft's name, and starts the draft from the one with it. */
static void advance_to(struct draft *draft, struct hf_fields *fields, struct packer *packer)
{
    struct hf_packed_field field;
    for (struct hf_fields rest = *fields; !draft->exists && hf_fields_take(&rest, &field);) {
        int order = hf_slice_compare(field.name, draft->field.name);
        if (order > 0)
            return;
        if (order < 0)
            pack(packer, field);
        else
            *draft = (struct draft){.exists = true, .field = field};
        *fields = rest;
    }
}

static enum hf_status merge(struct hf_fields fields, struct hf_field_edit *const *sorted,
                            size_t count, struct packer *packer, struct hf_error *err)
{
    for (size_t i = 0; i < count;) {
        struct draft draft = {.field.name = sorted[i]->name};
        advance_to(&draft, &fields, packer);
        for (; i < count && hf_slice_equal(sorted[i]->name, draft.field.name); i++) {
            enum hf_status status = make_edit(&draft, sorted[i], err);
            if (status != HF_OK)
                return status;
        }
        if (draft.exists)
            pack(packer, draft.field);
    }
    for (struct hf_packed_field field; hf_fields_take(&fields, &field);)
        pack(packer, field);
    return check_limits(packer, err);
}

/* By name, and then in the order that they were given. */
static int compare_edits(const void *left, const void *right)
{
    const struct hf_field_edit *a = *(struct hf_field_edit *const *)left;
    const struct hf_field_edit *b = *(struct hf_field_edit *const *)right;
    int order = hf_slice_compare(a->name, b->name);
    return order != 0 ? order : (a > b) - (a < b);
}

enum hf_status hf_fields_edit(struct hf_fields fields, struct hf_field_edits edits,
                              struct hf_buffer *room, struct hf_fields *edited,
                              struct hf_error *err)
{
    if (edits.count > HF_EDIT_COUNT_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "the request makes %zu edits; the limit is %d",
                       edits.count, HF_EDIT_COUNT_LIMIT);
    struct hf_field_edit **sorted = hf_alloc(edits.count * sizeof(struct hf_field_edit *));
    for (size_t i = 0; i < edits.count; i++)
        sorted[i] = &edits.at[i];
    qsort(sorted, edits.count, sizeof(struct hf_field_edit *), compare_edits);

    struct packer packer = {.out = room};
    enum hf_status status = merge(fields, sorted, edits.count, &packer, err);
    free(sorted);
    *edited = (struct hf_fields){packer.count, hf_buffer_view(room)};
    return status;
}

static int compare_names(const void *left, const void *right)
{
    return hf_slice_compare(*(const struct hf_slice *)left, *(const struct hf_slice *)right);
}

void hf_fields_sort_names(struct hf_slice *names, size_t count)
{
    qsort(names, count, sizeof(*names), compare_names);
}

struct hf_fields hf_fields_select(struct hf_fields fields, const struct hf_slice *sorted_names,
                                  size_t name_count, struct hf_buffer *room)
{
    struct packer packer = {.out = room};
    hf_buffer_clear(room);
    for (struct hf_packed_field field; hf_fields_take(&fields, &field);) {
        if (bsearch(&field.name, sorted_names, name_count, sizeof(field.name), compare_names))
            pack(&packer, field);
    }
    return (struct hf_fields){packer.count, hf_buffer_view(room)};
}
