/* The two records that LMDB holds for a key: a small one in `keys`, and in `blocks` a head, the
 * whole key and the value. docs/storage.md has the bytes. Threads: any. */
#pragma once

#include "base/bytes.h"
#include "proto/entry.h"
#include "server/storage/shape.h"

/* With LMDB's page header, a block fills sixteen 4 KiB pages. */
#define HF_BLOCK_SIZE (64 * HF_KIB - 16)

enum {
    HF_KEY_RECORD_SIZE = 44,
    HF_RECORD_HEAD_SIZE = 22
};

struct hf_key_record {
    struct hf_shape shape;
    uint64_t deadline_ms;
    struct hf_position version;
    uint64_t address; /* Of its block record. */
    size_t key_size;
    size_t value_size;
};

void hf_key_record_encode(char bytes[HF_KEY_RECORD_SIZE], struct hf_slice stored,
                          const struct hf_key_record *record);

/* Returns false if the record or its stored key is damaged. */
bool hf_key_record_decode(struct hf_slice bytes, struct hf_slice stored,
                          struct hf_key_record *record);

/* These skip the checksum, so they are only hints. `bytes` has HF_KEY_RECORD_SIZE. */
uint64_t hf_key_record_deadline_hint(struct hf_slice bytes);
uint64_t hf_key_record_address_hint(struct hf_slice bytes);

struct hf_record_head {
    uint64_t generation;
    size_t key_size;
    size_t value_size;
    uint32_t value_checksum;
};

/* A head's checksum covers its address and the key, so cleaning need not read dead values. */
void hf_record_head_encode(char bytes[HF_RECORD_HEAD_SIZE], uint64_t address,
                           const struct hf_record_head *head, struct hf_slice key);
struct hf_record_head hf_record_head_decode(const char bytes[HF_RECORD_HEAD_SIZE]);
bool hf_record_head_is_sound(const char bytes[HF_RECORD_HEAD_SIZE], uint64_t address,
                             struct hf_slice key);

uint32_t hf_value_checksum(struct hf_slice value);

static inline size_t hf_record_size(size_t key_size, size_t value_size)
{
    return HF_RECORD_HEAD_SIZE + key_size + value_size;
}

static inline bool hf_spans_blocks(uint64_t address, size_t size)
{
    return address % HF_BLOCK_SIZE + size > HF_BLOCK_SIZE;
}
