/* What the calls on queues share. Members check all other limits. Threads: one at a time. */
#pragma once

#include <holdfast/queue.h>

#include "client/op/decoders.h"
#include "client/op/options.h"

/* Adds the first two words. */
void hf_op_add_queue_command(struct hf_op *op, const char *command, struct hf_slice name);

/* Adds COUNT and that number, which may not be 0. */
void hf_op_add_count(struct hf_op *op, size_t count);

/* Adds the bodies or receipts of one call, of which there must be some. */
void hf_op_add_each(struct hf_op *op, const struct hf_slice *words, size_t count);
