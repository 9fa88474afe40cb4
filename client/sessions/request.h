/* What the calls on sessions and locks share: checks, words and the simplest replies. Each check
 * refuses the op, as op.h describes. Threads: one at a time. */
#pragma once

#include <holdfast/session.h>

#include "client/op/decoders.h"
#include "client/op/options.h"

#define HF_NO_SUCH_SESSION "no such session: it was never issued, has ended or has expired"

/* Adds the id's digest, and returns the session's topic. No op keeps an id that it was given. */
uint64_t hf_op_add_id(struct hf_op *op, struct hf_slice id);

void hf_op_add_user(struct hf_op *op, struct hf_slice user);
void hf_op_add_token(struct hf_op *op, uint64_t token);
void hf_op_add_field_name(struct hf_op *op, struct hf_slice name);

/* Refuses 0. `name` is what the caller knows the number by. */
void hf_op_add_duration(struct hf_op *op, const char *name, uint64_t duration_ms, uint64_t most_ms);

/* Checks that these could be all the fields of a session. */
void hf_op_check_fields(struct hf_op *op, const struct hf_field *fields, size_t count);

void hf_op_take_wait_options(struct hf_op *op, const struct hf_wait_options *given);

/* Reads 1, or 0 for no such session. */
enum hf_status hf_decode_found(struct hf_op *op, struct hf_reply *reply, struct hf_error *err);
