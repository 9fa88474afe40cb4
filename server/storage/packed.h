/* A small collection as one value: its elements back to back, in the order of their coming. Each is
 * a name and, in a hash, a value, and each of those follows its size. Threads: any. */
#pragma once

#include "server/storage/collection.h"

/* Takes the element at the front of *rest, borrowing from it. False at the end. */
bool hf_packed_take(struct hf_slice *rest, enum hf_type type, struct hf_element *element);

/* Returns the bytes of the element that has this name, or none at the end of `packed`. */
struct hf_slice hf_packed_find(struct hf_slice packed, enum hf_type type, struct hf_slice name,
                               struct hf_element *element);

/* `element` may not point into `out`. */
void hf_packed_put(struct hf_buffer *out, enum hf_type type, struct hf_element element);

size_t hf_packed_count(struct hf_slice packed, enum hf_type type);

/* Whether so many elements, in these bytes, should stay packed. */
bool hf_packed_is_small(struct hf_slice packed, enum hf_type type, size_t count);
