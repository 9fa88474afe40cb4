/* The least that a native client can do: one blocking send of bytes that were packed beforehand,
 * and a blocking receive of the frame that answers them. Threads: one at a time. */
#pragma once

#include "base/address.h"
#include "base/buffer.h"

struct hf_bare {
    int fd;
    struct hf_buffer input;
    struct hf_slice reply; /* The latest frame, within `input`. */
};

/* *bare is closed whatever this returns. It does not log in. */
enum hf_status hf_bare_open(struct hf_bare *bare, const struct hf_address *member,
                            struct hf_error *err);
void hf_bare_close(struct hf_bare *bare);

enum {
    HF_BARE_WORD_LIMIT = 3
};

/* Appends the frame that libholdfast sends for this read. */
void hf_bare_pack(struct hf_buffer *request, const struct hf_slice *words, size_t word_count);

enum hf_status hf_bare_exchange(struct hf_bare *bare, struct hf_slice request,
                                struct hf_error *err);

/* Decodes the latest reply, and fails unless it is a success that holds `value`. */
enum hf_status hf_bare_check(const struct hf_bare *bare, struct hf_slice value,
                             struct hf_error *err);
