/* The payload of a DATA entry: one request's effects and, if another member forwarded it, a receipt
 * from which that member can answer its client even though the primary dies.
 *
 *   u8 0 | effects
 *   u8 1 | u64 boot id | u64 connection | u64 sequence | u32 reply size | reply | effects
 *   u8 2                                  a marker, at which each member digests its data
 *
 * Threads: any. */
#pragma once

#include "base/bytes.h"

/* Names one request among all that are ever forwarded. A boot id of 0 names none. */
struct hf_tag {
    uint64_t boot_id;
    uint64_t connection;
    uint64_t sequence;
};

struct hf_payload {
    struct hf_tag tag;
    struct hf_slice reply; /* With a tag only. */
    struct hf_slice effects;
    bool is_marker; /* Then it has nothing else. */
};

enum {
    HF_PAYLOAD_MARKER = 2
};

static inline void hf_payload_put(struct hf_buffer *out, const struct hf_payload *payload)
{
    bool has_receipt = payload->tag.boot_id != 0;
    hf_put_u8(out, payload->is_marker ? HF_PAYLOAD_MARKER : has_receipt);
    if (has_receipt) {
        hf_put_u64(out, payload->tag.boot_id);
        hf_put_u64(out, payload->tag.connection);
        hf_put_u64(out, payload->tag.sequence);
        hf_put_sized(out, payload->reply);
    }
    hf_buffer_append(out, payload->effects);
}

/* *payload borrows from `bytes`. */
static inline bool hf_payload_read(struct hf_slice bytes, struct hf_payload *payload)
{
    struct hf_reader reader = {.rest = bytes};
    *payload = (struct hf_payload){0};
    uint8_t kind = hf_take_u8(&reader);
    payload->is_marker = kind == HF_PAYLOAD_MARKER;
    if (kind == 1) {
        payload->tag.boot_id = hf_take_u64(&reader);
        payload->tag.connection = hf_take_u64(&reader);
        payload->tag.sequence = hf_take_u64(&reader);
        payload->reply = hf_take_sized(&reader);
    }
    payload->effects = reader.rest;
    return !reader.overrun && kind <= HF_PAYLOAD_MARKER;
}
