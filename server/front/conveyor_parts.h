/* What the two files of the conveyor share. Private to them. Threads: the loop's. */
#pragma once

#include "server/front/conveyor.h"

static inline struct hf_member *member_of(const struct hf_conveyor *conveyor)
{
    return conveyor->dispatch->executor.member;
}

static inline struct hf_pending *at(const struct hf_conveyor *conveyor, uint64_t sequence)
{
    return hf_queue_at(&conveyor->queue, sequence);
}

static inline bool is_write(const struct hf_pending *pending)
{
    return pending->request.command != NULL &&
           hf_command_access(pending->request.command) == HF_ACCESS_WRITE;
}

/* Such a write leaves no receipt when it says no. */
static inline bool may_decline(const struct hf_pending *pending)
{
    return is_write(pending) && hf_command_declined(pending->request.command) != NULL;
}

void hf_conveyor_set_stage(struct hf_conveyor *conveyor, struct hf_pending *pending,
                           enum hf_stage stage);

/* Borrowed until the next call. */
struct hf_words hf_conveyor_words_of(const struct hf_conveyor *conveyor,
                                     const struct hf_pending *pending);

/* Answers with an error. Clients repeat a request on MASTERDOWN, so that is only for one that
 * surely did not apply. */
void hf_conveyor_give_up(struct hf_conveyor *conveyor, struct hf_pending *pending,
                         bool may_have_applied);

/* Moves the conveyor to a new route, as soon as the log shows which of its writes took effect. */
void hf_conveyor_reconcile(struct hf_conveyor *conveyor);
