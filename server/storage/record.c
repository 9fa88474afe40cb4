#include "server/storage/record.h"

#include <xxhash.h>

#include "server/storage/name.h"

/* Where each field starts. Both records open with a checksum of the rest. */
enum {
    CHECKSUM_SIZE = 4,

    KEY_SHAPE_AT = 4, /* And a byte of flags, all zero. */
    KEY_KEY_SIZE_AT = 6,
    KEY_VALUE_SIZE_AT = 8,
    KEY_DEADLINE_AT = 12,
    KEY_EPOCH_AT = 20,
    KEY_INDEX_AT = 28,
    KEY_ADDRESS_AT = 36,

    HEAD_VALUE_CHECKSUM_AT = 4,
    HEAD_GENERATION_AT = 8,
    HEAD_VALUE_SIZE_AT = 16,
    HEAD_KEY_SIZE_AT = 20,
};

static void store_u16(char *to, size_t value)
{
    uint16_t little_endian = htole16((uint16_t)value);
    memcpy(to, &little_endian, sizeof(little_endian));
}

static size_t load_u16(const char *from)
{
    uint16_t little_endian;
    memcpy(&little_endian, from, sizeof(little_endian));
    return le16toh(little_endian);
}

static uint32_t checksum(const char *record, size_t size, struct hf_slice key, uint64_t seed)
{
    uint64_t of_key = XXH3_64bits_withSeed(key.data, key.size, seed);
    return (uint32_t)XXH3_64bits_withSeed(record + CHECKSUM_SIZE, size - CHECKSUM_SIZE, of_key);
}

void hf_key_record_encode(char bytes[HF_KEY_RECORD_SIZE], struct hf_slice stored,
                          const struct hf_key_record *record)
{
    store_u16(bytes + KEY_SHAPE_AT, hf_shape_code(record->shape));
    store_u16(bytes + KEY_KEY_SIZE_AT, record->key_size);
    hf_store_u32(bytes + KEY_VALUE_SIZE_AT, (uint32_t)record->value_size);
    hf_store_u64(bytes + KEY_DEADLINE_AT, record->deadline_ms);
    hf_store_u64(bytes + KEY_EPOCH_AT, record->version.epoch);
    hf_store_u64(bytes + KEY_INDEX_AT, record->version.index);
    hf_store_u64(bytes + KEY_ADDRESS_AT, record->address);
    hf_store_u32(bytes, checksum(bytes, HF_KEY_RECORD_SIZE, stored, 0));
}

bool hf_key_record_decode(struct hf_slice bytes, struct hf_slice stored,
                          struct hf_key_record *record)
{
    if (bytes.size != HF_KEY_RECORD_SIZE || stored.size > HF_STORED_KEY_LIMIT ||
        hf_load_u32(bytes.data) != checksum(bytes.data, bytes.size, stored, 0))
        return false;
    *record = (struct hf_key_record){
        .key_size = load_u16(bytes.data + KEY_KEY_SIZE_AT),
        .value_size = hf_load_u32(bytes.data + KEY_VALUE_SIZE_AT),
        .deadline_ms = hf_load_u64(bytes.data + KEY_DEADLINE_AT),
        .version.epoch = hf_load_u64(bytes.data + KEY_EPOCH_AT),
        .version.index = hf_load_u64(bytes.data + KEY_INDEX_AT),
        .address = hf_load_u64(bytes.data + KEY_ADDRESS_AT),
    };
    return hf_shape_decode((unsigned)load_u16(bytes.data + KEY_SHAPE_AT), &record->shape);
}

uint64_t hf_key_record_deadline_hint(struct hf_slice bytes)
{
    return hf_load_u64(bytes.data + KEY_DEADLINE_AT);
}

uint64_t hf_key_record_address_hint(struct hf_slice bytes)
{
    return hf_load_u64(bytes.data + KEY_ADDRESS_AT);
}

void hf_record_head_encode(char bytes[HF_RECORD_HEAD_SIZE], uint64_t address,
                           const struct hf_record_head *head, struct hf_slice key)
{
    hf_store_u32(bytes + HEAD_VALUE_CHECKSUM_AT, head->value_checksum);
    hf_store_u64(bytes + HEAD_GENERATION_AT, head->generation);
    hf_store_u32(bytes + HEAD_VALUE_SIZE_AT, (uint32_t)head->value_size);
    store_u16(bytes + HEAD_KEY_SIZE_AT, head->key_size);
    hf_store_u32(bytes, checksum(bytes, HF_RECORD_HEAD_SIZE, key, address));
}

struct hf_record_head hf_record_head_decode(const char bytes[HF_RECORD_HEAD_SIZE])
{
    return (struct hf_record_head){
        .value_checksum = hf_load_u32(bytes + HEAD_VALUE_CHECKSUM_AT),
        .generation = hf_load_u64(bytes + HEAD_GENERATION_AT),
        .value_size = hf_load_u32(bytes + HEAD_VALUE_SIZE_AT),
        .key_size = load_u16(bytes + HEAD_KEY_SIZE_AT),
    };
}

bool hf_record_head_is_sound(const char bytes[HF_RECORD_HEAD_SIZE], uint64_t address,
                             struct hf_slice key)
{
    return hf_load_u32(bytes) == checksum(bytes, HF_RECORD_HEAD_SIZE, key, address);
}

uint32_t hf_value_checksum(struct hf_slice value)
{
    return (uint32_t)XXH3_64bits(value.data, value.size);
}
