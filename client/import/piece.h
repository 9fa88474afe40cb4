/* A key's value or, of a large collection, some of its elements. It borrows all that it points to.
 */
#pragma once

#include "client/import/contents.h"

struct piece {
    unsigned database;
    struct hf_slice key;
    enum value_type type;
    uint64_t deadline_ms; /* Since 1970; 0 if there is none. */
    /* A string's value, a set's members, or each field of a hash and then its value. */
    const struct hf_slice *parts;
    size_t part_count;
    bool has_more; /* The next piece is of this key too. */
};

static inline const char *type_name(enum value_type type)
{
    return type == TYPE_STRING ? "string" : type == TYPE_HASH ? "hash" : "set";
}
