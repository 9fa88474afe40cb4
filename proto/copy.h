/* How a copy of a store is framed, between members and in a backup: a header, then frames. The
 * first frame has the summary, and the last is empty. docs/storage.md has the bytes.
 * Threads: any. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "proto/limits.h"

/* A frame is closed once it has this many bytes, so it is longer by less than one item. */
#define HF_COPY_FRAME_SIZE HF_MIB
#define HF_COPY_FRAME_LIMIT (HF_COPY_FRAME_SIZE + HF_VALUE_LIMIT + HF_KEY_LIMIT + HF_KIB)
#define HF_COPY_MAGIC HF_LITERAL("HFCOPY\r\n")

enum {
    HF_COPY_FORMAT = 4,          /* The newest. */
    HF_COPY_HEADER_SIZE = 12,    /* The magic | u32 format */
    HF_COPY_FRAME_HEAD_SIZE = 12 /* u32 size | u64 checksum */
};

/* Each frame's checksum is seeded with the one before, so none can go missing or change places. */
uint64_t hf_copy_checksum(struct hf_slice contents, uint64_t previous);

/* Finds the contents of one whole frame, and moves *checksum from the previous frame's to its own.
 * Returns false if it is damaged. */
bool hf_copy_open_frame(struct hf_slice frame, uint64_t *checksum, struct hf_slice *contents);

/* HF_INCOMPATIBLE if this release cannot read it. */
enum hf_status hf_copy_check_format(uint32_t format, struct hf_error *err);
