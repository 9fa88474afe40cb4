/* A session's fields, packed into one run of bytes and sorted by name. Threads: any. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* A zeroed one is empty. */
struct hf_fields {
    size_t count;
    struct hf_slice packed; /* Each field's sized name, then its sized value. */
};

struct hf_packed_field {
    struct hf_slice name;
    struct hf_slice value;
};

/* Takes the first field off *fields. Returns false if there is none. */
static inline bool hf_fields_take(struct hf_fields *fields, struct hf_packed_field *field)
{
    if (fields->count == 0)
        return false;
    struct hf_reader reader = {.rest = fields->packed};
    field->name = hf_take_sized(&reader);
    field->value = hf_take_sized(&reader);
    if (reader.overrun)
        return false;
    *fields = (struct hf_fields){fields->count - 1, reader.rest};
    return true;
}

/* Whether the bytes hold just as many fields as the count says. */
bool hf_fields_are_whole(struct hf_fields fields);

struct hf_field_edit {
    enum hf_field_edit_kind {
        HF_FIELD_SET,
        HF_FIELD_DELETE,
        HF_FIELD_INCREMENT,
    } kind;
    struct hf_slice name;
    struct hf_slice value; /* For a set. */
    int64_t delta;         /* For an increment. */
    int64_t result; /* Once it is made: an increment's sum, or 1 if a delete found a field. */
};

struct hf_field_edits {
    struct hf_field_edit *at;
    size_t count;
};

/* Makes the edits, as if in order, in one pass over the fields. *edited is kept in `room`, which
 * starts empty and which the caller frees, after a failure too. The limits on a session's fields
 * are for the end result. Past a limit is HF_TOO_LARGE; an impossible increment, HF_INVALID. */
enum hf_status hf_fields_edit(struct hf_fields fields, struct hf_field_edits edits,
                              struct hf_buffer *room, struct hf_fields *edited,
                              struct hf_error *err);

/* Puts names in the order that hf_fields_select() needs. */
void hf_fields_sort_names(struct hf_slice *names, size_t count);

/* Those of the fields that are named, kept in `room`, which is cleared first. */
struct hf_fields hf_fields_select(struct hf_fields fields, const struct hf_slice *sorted_names,
                                  size_t name_count, struct hf_buffer *room);
