/* Wakes a run on its loop from any thread.
 *
 * libuv visits every async handle of a loop at each wake-up, so a handle for each queued run would
 * make draining a queue quadratic. Instead the runs of one loop share a mailbox, which exists only
 * while they need it: a loop whose runs have ended can close. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "base/list.h"

struct hf_post_office {
    pthread_mutex_t lock; /* Guards every list here. */
    struct hf_list mailboxes;
};

/* It starts zeroed. */
struct hf_addressee {
    struct hf_mailbox *mailbox;
    struct hf_list link; /* In its mailbox, while it has mail. */
    void (*on_mail)(struct hf_addressee *addressee);
};

void hf_post_office_init(struct hf_post_office *office);
void hf_post_office_destroy(struct hf_post_office *office);

/* Both belong to the loop's thread, and do nothing the second time. */
void hf_mailbox_join(struct hf_addressee *addressee, struct hf_post_office *office, uv_loop_t *loop,
                     void (*on_mail)(struct hf_addressee *addressee));
void hf_mailbox_leave(struct hf_addressee *addressee);

/* Any thread, between the two above. Mail that has not been delivered yet is merged. */
void hf_mailbox_post(struct hf_addressee *addressee);
