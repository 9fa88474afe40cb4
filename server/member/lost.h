/* Saving the writes that the log is about to forget. The loop reads them, and the log's writer
 * thread saves them before it carries out any later change. Private to this folder. */
#pragma once

#include "base/list.h"
#include "server/member/member.h"

struct hf_lost {
    uint64_t led_epoch;              /* The last that this member is known to have led, or 0. */
    struct hf_position acknowledged; /* How far it acknowledged, if it has led since it started. */
    uint64_t count;                  /* Of the records in the file. */
    uint64_t next_look_us;           /* At whether somebody has removed the file. */
    struct hf_list savings;          /* Those under way. */
};

enum hf_status hf_lost_open(struct hf_member *member, struct hf_error *err);
void hf_lost_poll(struct hf_member *member);

/* Once the log is closed. The first blocks, and saves what the writer thread has not. */
enum hf_status hf_lost_save_rest(struct hf_member *member, struct hf_error *err);
void hf_lost_close(struct hf_member *member);

/* The store has been rolled back to `last_kept_index`, and the log is about to be. */
void hf_lost_save_cut(struct hf_member *member, uint64_t last_kept_index);

/* The log may be about to give way to a full copy. */
void hf_lost_save_before_copy(struct hf_member *member);

/* The group's history is this member's only up to `shared_index`. */
void hf_lost_save_history(struct hf_member *member, uint64_t shared_index);

static inline bool hf_lost_is_saving(const struct hf_lost *lost)
{
    return !hf_list_is_empty(&lost->savings);
}

/* After each step of the core. */
static inline void hf_lost_follow(struct hf_lost *lost, const struct hf_replica_view *view)
{
    if (!view->serving)
        return;
    lost->led_epoch = view->epoch;
    lost->acknowledged = (struct hf_position){view->epoch, view->acknowledged_index};
}
