/* Copies a reply into one allocation, which free() releases. As in values.h, a reply that is not as
 * expected sets `malformed` in the values, and the decoder checks once. Threads: one at a time. */
#pragma once

#include "base/check.h"
#include "client/op/values.h"

#define HF_RECORD_LIMIT ((size_t)128) /* The size of one struct in a result. */

/* Structs are handed out from the front of the memory, and text from its back. */
struct hf_result_builder {
    struct hf_values *values;
    char *memory;
    size_t front;
    size_t back;
};

/* One key of a map, and the member of a struct that receives its value. */
struct hf_map_key {
    struct hf_slice name;
    void (*take)(struct hf_result_builder *builder, void *member);
    size_t offset;
};

#define HF_MAP_KEY(name, take, type, member)                                                       \
    {                                                                                              \
        {name, sizeof(name) - 1}, take, offsetof(type, member)                                     \
    }
/* For a value that fills several members: `take` is given the struct itself. */
#define HF_MAP_KEY_FOR_WHOLE(name, take)                                                           \
    {                                                                                              \
        {name, sizeof(name) - 1}, take, 0                                                          \
    }

/* Makes room for whatever the values could fill, if each map or array becomes at most one struct,
 * and for one struct more. Returns that one, zeroed: it starts the allocation. */
void *hf_result_begin(struct hf_result_builder *builder, struct hf_values *values, size_t size);

/* Returns whether the reply was as expected. If not, frees the allocation. */
bool hf_result_end(struct hf_result_builder *builder);

/* For an array with at most a slice for each value that is left. */
void *hf_result_room(struct hf_result_builder *builder, size_t size);

/* Takes a map into `record`. It must have each of the keys once; any other is passed over. */
void hf_result_take_map(struct hf_result_builder *builder, const struct hf_map_key *keys,
                        size_t key_count, void *record);

/* Takes an array, each of whose elements is a map or an array that `take` puts in a struct of
 * `size` bytes. Returns `*count` pointers to those. */
typedef void hf_record_taker(struct hf_result_builder *builder, void *record, const void *context);
void *hf_result_take_records(struct hf_result_builder *builder, hf_record_taker *take,
                             const void *context, size_t size, size_t *count);

/* The same for maps with these keys. */
void *hf_result_take_maps(struct hf_result_builder *builder, const struct hf_map_key *keys,
                          size_t key_count, size_t size, size_t *count);

/* For the rows of a table of keys. */
void hf_result_take_number(struct hf_result_builder *builder, void *member);  /* uint64_t */
void hf_result_take_flag(struct hf_result_builder *builder, void *member);    /* bool */
void hf_result_take_version(struct hf_result_builder *builder, void *member); /* hf_version */
/* A slice, which a NUL follows. In the second, null is empty. */
void hf_result_take_bytes(struct hf_result_builder *builder, void *member);
void hf_result_take_bytes_or_null(struct hf_result_builder *builder, void *member);
/* A C string, of printable ASCII without a space. Only the second may be empty. */
void hf_result_take_name(struct hf_result_builder *builder, void *member);
void hf_result_take_word(struct hf_result_builder *builder, void *member);
