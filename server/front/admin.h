/* An administrator's request: status, or a change of the primary, the modes or the members. A
 * change takes several passes of the loop. Threads: the loop's. */
#pragma once

#include "proto/client.pb-c.h"
#include "server/front/check.h"
#include "server/front/conveyor.h"
#include "server/front/transfer.h"

struct hf_admin_task {
    Hf__Request__BodyCase kind; /* 0 while there is no task. */
    uint64_t id;
    uint64_t until_us;
    uint64_t heard_until_us; /* The client waits no longer for an answer; 0 if it does not say. */
    struct hf_id member;     /* Whom it is about. Empty for "whoever is furthest along". */
    enum hf_mode mode;
    enum hf_failover failover;
    bool is_referred; /* To that member. */
    bool malformed;
    struct hf_check_task check;
    struct hf_transfer_task transfer;
    struct hf_gate begun; /* Of epoch 0 until the member has been asked to act. */

    uint64_t steady_since_us; /* A force and a removal watch the group for a while first. */
    bool was_needed;          /* The force, or not, ever since then. */
    bool is_plan;
};

struct hf_admin_task hf_admin_begin(const Hf__Request *request, uint64_t now_us,
                                    uint64_t timeout_us);

/* When the task is over, appends its Response frame to `out` and clears it. */
void hf_admin_continue(struct hf_admin_task *task, const struct hf_config *config,
                       struct hf_dispatch *dispatch, struct hf_buffer *out);
void hf_admin_end(struct hf_admin_task *task); /* Clears it, over or not. */
