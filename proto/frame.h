/* Framing for the client and peer protocols. Whoever dials sends a preamble; after it, both sides
 * send frames.
 *
 *   preamble:  0x89 'H' 'F' | 'C' (client) or 'P' (peer) | u32 version
 *   frame:     u32 size | that many bytes
 *
 * Threads: any. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define HF_PREAMBLE_FIRST_BYTE '\x89' /* Not ASCII, so no Redis client starts with it. */
#define HF_ADMIN_PROOF_PURPOSE "holdfast admin"

enum {
    HF_PREAMBLE_SIZE = 8,
    HF_FRAME_HEADER_SIZE = 4,
    HF_CLIENT_PROTOCOL_VERSION = 1,
    /* In a peer's preamble. It stays as it is, for the handshake tells which versions each side
     * speaks. */
    HF_PEER_PROTOCOL_VERSION = 3,
};

/* The versions of the peer protocol, which cover what log entries and copies may hold too. A
 * release speaks that of the one before it, so that it can roll through a group. */
enum {
    HF_PEER_PROTOCOL_OLDEST = 3,
    HF_PEER_PROTOCOL_NEWER_STORE = 4, /* The store may take its newer format. */
    HF_PEER_PROTOCOL_NEWEST = 4,
};

enum hf_protocol {
    HF_PROTOCOL_CLIENT = 'C',
    HF_PROTOCOL_PEER = 'P'
};

void hf_preamble_put(struct hf_buffer *out, enum hf_protocol protocol, uint32_t version);

/* Reads HF_PREAMBLE_SIZE bytes. Returns false if they are not a preamble. */
bool hf_preamble_read(const char *bytes, enum hf_protocol *protocol, uint32_t *version);

/* Moves *input past its first frame, whose contents *frame borrows. HF_NOT_FOUND while the frame
 * is incomplete; HF_TOO_LARGE as soon as its header declares more than `limit` bytes. */
enum hf_status hf_frame_take(struct hf_slice *input, size_t limit, struct hf_slice *frame);

/* For a frame that is built in pieces: pass what begin returned to end. Nothing may be consumed
 * from `out` between the two. */
size_t hf_frame_begin(struct hf_buffer *out);
void hf_frame_end(struct hf_buffer *out, size_t begun);

/* Appends a message: bare, or as a whole frame. */
void hf_message_put(struct hf_buffer *out, const ProtobufCMessage *message);
void hf_frame_put(struct hf_buffer *out, const ProtobufCMessage *message);

/* Unpacks into `arena`, where the message lives until the next reset. Returns NULL if the bytes
 * are malformed, or would need more memory than any legal message of their size. */
void *hf_message_unpack(const ProtobufCMessageDescriptor *type, struct hf_slice bytes,
                        struct hf_arena *arena);

static inline struct hf_slice hf_slice_of_field(ProtobufCBinaryData field)
{
    return hf_slice_of(field.data, field.len);
}

/* For packing only: protobuf-c has no const variant of the type. */
static inline ProtobufCBinaryData hf_field_of(struct hf_slice bytes)
{
    return (ProtobufCBinaryData){.len = bytes.size, .data = (uint8_t *)bytes.data};
}
