/* The header of a copy, and the items in its frames: the live keys, in order. docs/storage.md has
 * the bytes. Threads: any. */
#pragma once

#include "proto/copy.h"
#include "server/storage/fault.h"
#include "server/storage/table.h"

void hf_copy_put_header(struct hf_buffer *out, uint32_t format);
/* Returns the format. */
uint32_t hf_copy_check_header(struct hf_slice header, struct hf_fault *fault);

void hf_copy_put_item(struct hf_buffer *out, const struct hf_row *row);

/* *row borrows from the reader and from *room. Returns false if the item is malformed. */
bool hf_copy_take_item(struct hf_reader *reader, struct hf_stored_key *room, struct hf_row *row);
