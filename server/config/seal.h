/* The wrapping of a data directory's small files.
 *
 *   8 bytes of magic | u32 version | body | u64 XXH3-64 of all that precedes it
 *
 * Every version keeps it, so that damage can be told from a newer format. Private to this folder.
 * Threads: any. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

/* The caller appends the body, and passes what begin returned to end. */
size_t hf_seal_begin(struct hf_buffer *out, struct hf_slice magic, uint32_t version);
void hf_seal_end(struct hf_buffer *out, size_t begun);

/* HF_OK, HF_CORRUPT, or HF_INCOMPATIBLE for a newer version. */
enum hf_status hf_unseal(struct hf_slice bytes, struct hf_slice magic, uint32_t version,
                         struct hf_reader *body);
