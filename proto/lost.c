#include "proto/lost.h"

/* Compiled in, as in topic.c. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bytes.h"

#define MAGIC HF_LITERAL("HFLOSSES")

enum {
    VERSION = 1,
    CHECKSUM_SIZE = 8,
    RECORD_HEAD_SIZE = 8 /* A size, and a checksum of that size. */
};

static void put_checksum(struct hf_buffer *out, size_t from)
{
    struct hf_slice covered = hf_slice_skip(hf_buffer_view(out), from);
    hf_put_u64(out, XXH3_64bits(covered.data, covered.size));
}

static bool is_followed_by_checksum(const char *bytes, size_t size)
{
    return hf_load_u64(bytes + size) == XXH3_64bits(bytes, size);
}

static uint32_t size_checksum(const char *head)
{
    return (uint32_t)XXH3_64bits(head, sizeof(uint32_t));
}

void hf_lost_put_header(struct hf_buffer *out, uint64_t count)
{
    size_t start = hf_buffer_size(out);
    hf_buffer_append(out, MAGIC);
    hf_put_u32(out, VERSION);
    hf_put_u64(out, count);
    put_checksum(out, start);
}

void hf_lost_put(struct hf_buffer *out, const struct hf_lost_write *write)
{
    size_t start = hf_buffer_size(out);
    hf_put_u64(out, 0);
    hf_put_u64(out, write->position.epoch);
    hf_put_u64(out, write->position.index);
    hf_put_u64(out, write->time_ms);
    hf_put_u64(out, write->deadline_ms);
    hf_put_u8(out, write->is_certain);
    hf_put_sized(out, write->database);
    hf_put_sized(out, write->operation);
    hf_put_sized(out, write->key);
    hf_put_sized(out, write->user);
    hf_put_sized(out, write->value);

    char *head = hf_buffer_data(out) + start;
    hf_store_u32(head, (uint32_t)(hf_buffer_size(out) - start - RECORD_HEAD_SIZE));
    hf_store_u32(head + sizeof(uint32_t), size_checksum(head));
    put_checksum(out, start + RECORD_HEAD_SIZE);
}

enum hf_status hf_lost_take_header(struct hf_slice *file, uint64_t *count, struct hf_error *err)
{
    if (file->size < HF_LOST_HEADER_SIZE || !hf_slice_starts_with(*file, MAGIC) ||
        !is_followed_by_checksum(file->data, HF_LOST_HEADER_SIZE - CHECKSUM_SIZE))
        return hf_fail(err, HF_CORRUPT, "it is not a file of lost writes, or its start is damaged");
    struct hf_reader reader = {.rest = hf_slice_skip(*file, MAGIC.size)};
    if (hf_take_u32(&reader) > VERSION)
        return hf_fail(err, HF_INCOMPATIBLE,
                       "its format is newer than holdfast " HF_RELEASE
                       " can read: run the release that wrote it, or a later one");
    *count = hf_take_u64(&reader);
    *file = hf_slice_skip(*file, HF_LOST_HEADER_SIZE);
    return HF_OK;
}

static bool decode(struct hf_slice body, struct hf_lost_write *write)
{
    struct hf_reader reader = {.rest = body};
    write->position.epoch = hf_take_u64(&reader);
    write->position.index = hf_take_u64(&reader);
    write->time_ms = hf_take_u64(&reader);
    write->deadline_ms = hf_take_u64(&reader);
    write->is_certain = hf_take_u8(&reader) != 0;
    write->database = hf_take_sized(&reader);
    write->operation = hf_take_sized(&reader);
    write->key = hf_take_sized(&reader);
    write->user = hf_take_sized(&reader);
    write->value = hf_take_sized(&reader);
    return !reader.overrun;
}

bool hf_lost_take(struct hf_slice *file, struct hf_lost_write *write)
{
    while (file->size >= RECORD_HEAD_SIZE + CHECKSUM_SIZE) {
        size_t size = hf_load_u32(file->data);
        if (hf_load_u32(file->data + sizeof(uint32_t)) != size_checksum(file->data) ||
            size > file->size - RECORD_HEAD_SIZE - CHECKSUM_SIZE) {
            *file = hf_slice_skip(*file, 1);
            continue;
        }
        const char *body = file->data + RECORD_HEAD_SIZE;
        *file = hf_slice_skip(*file, RECORD_HEAD_SIZE + size + CHECKSUM_SIZE);
        if (is_followed_by_checksum(body, size) && decode(hf_slice_of(body, size), write))
            return true;
    }
    return false;
}
