/* What a change to a queue's records means, for a person. Threads: any. */
#pragma once

#include "proto/lost.h"
#include "server/storage/effects.h"

/* Both fill in the database, operation, key and value of *write, which then borrows from the
 * effects and from `room`. They return false for bookkeeping: a lost take only means that the
 * message is delivered again. */

/* For a key of HF_SHELF_QUEUES or HF_SHELF_DELIVERIES. write->position is the entry's. */
bool hf_backlog_describe(unsigned shelf, const struct hf_effect *effect,
                         struct hf_lost_write *write, struct hf_buffer *room);

/* For one of the elements that come before `root`, an effect on HF_SHELF_QUEUES. */
bool hf_backlog_describe_element(const struct hf_effect *root, const struct hf_effect *element,
                                 struct hf_lost_write *write, struct hf_buffer *room);
