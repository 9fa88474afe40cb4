/* The bytes of a copy, as docs/storage.md lays them out: a header, then frames. The first frame
 * has the summary, the last is empty, and the rest have the live keys in order. Threads: any. */
#pragma once

#include "base/bytes.h"
#include "proto/limits.h"
#include "server/storage/fault.h"
#include "server/storage/table.h"

/* A frame is closed once it has this many bytes, so it is longer by less than one item. */
#define HF_COPY_FRAME_SIZE HF_MIB
#define HF_COPY_FRAME_LIMIT (HF_COPY_FRAME_SIZE + HF_VALUE_LIMIT + HF_KEY_LIMIT + HF_KIB)

enum {
    HF_COPY_HEADER_SIZE = 12,
    HF_COPY_FRAME_HEAD_SIZE = 12 /* u32 size | u64 checksum */
};

void hf_copy_put_header(struct hf_buffer *out);
/* Returns the format. */
uint32_t hf_copy_check_header(struct hf_slice header, struct hf_fault *fault);

/* Each frame's checksum is seeded with the one before, so none can go missing or change places. */
uint64_t hf_copy_checksum(struct hf_slice frame, uint64_t previous);

void hf_copy_put_item(struct hf_buffer *out, const struct hf_row *row);

/* *row borrows from the reader and from *room. Returns false if the item is malformed. */
bool hf_copy_take_item(struct hf_reader *reader, struct hf_stored_key *room, struct hf_row *row);
