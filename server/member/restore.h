/* A member's part in a restore, whose steps are in storage/restore.h. Threads: the loop's. */
#pragma once

#include "server/member/member.h"

/* Whether its store has an unfinished restore. It ends any transaction. */
bool hf_member_is_restoring(const struct hf_member *member);

/* For a step, on the primary. The second logs what the step did, if it succeeded. */
struct hf_txn *hf_member_begin_restore_step(struct hf_member *member);
enum hf_status hf_member_end_restore_step(struct hf_member *member, struct hf_txn *txn,
                                          enum hf_status status, struct hf_error *err);

/* The epoch for a group that is restored from a backup of that epoch and age. */
uint64_t hf_restored_epoch(uint64_t backup_epoch, uint64_t age_ms);

void hf_member_leap(struct hf_member *member, uint64_t epoch); /* As HF_EVENT_LEAP. */
