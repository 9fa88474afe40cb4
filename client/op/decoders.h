/* Decoders of the simplest replies. Threads: one at a time. */
#pragma once

#include "client/op/op.h"

/* Reads "OK". */
enum hf_status hf_decode_done(struct hf_op *op, struct hf_reply *reply, struct hf_error *err);

/* Reads a number, for an op whose state is a uint64_t pointer, which may be NULL. */
enum hf_status hf_decode_count(struct hf_op *op, struct hf_reply *reply, struct hf_error *err);

/* For a decoder: reads 1, or 0 for HF_NOT_FOUND with the message `missing`. */
enum hf_status hf_decode_whether_found(struct hf_reply *reply, const char *missing,
                                       struct hf_error *err);
