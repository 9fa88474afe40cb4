/* Lets any op be an operation of a batch. Threads: one at a time. */
#pragma once

#include "client/op/op.h"

/* Takes one operation's reply from `values`. The result may borrow from them. */
typedef struct hf_result hf_result_reader(struct hf_values *values);

/* Takes `part`, of which only the words, the refusal and what it changes are used. */
void hf_batch_add(struct hf_batch *batch, struct hf_op *part, hf_result_reader *read);

/* For an operation that answers "OK". */
struct hf_result hf_read_done(struct hf_values *values);
