/* The group's memory of tagged writes, which lets a native client send one again: the newest answer
 * in each lane, on HF_SHELF_ANSWERS.
 *
 * An answer is kept until its tag expires, and no copy of a write runs after that. So a tag that is
 * in date and not on the shelf has never run, however its copies were delayed, and whatever the
 * client's clock says. Threads: the loop's. */
#pragma once

#include "server/front/request.h"

/* Returns true if the write is not to run, having written its reply: the first answer, or why
 * there is none. Otherwise it sets until when the lane must hold the write's answer. */
bool hf_answers_recall(struct hf_txn *txn, const struct hf_client_tag *tag, struct hf_reply *reply,
                       uint64_t *keep_until_ms);

/* In the transaction of the write itself. `record` is scratch space. */
void hf_answers_keep(struct hf_txn *txn, const struct hf_client_tag *tag, struct hf_slice reply,
                     uint64_t keep_until_ms, struct hf_buffer *record);
