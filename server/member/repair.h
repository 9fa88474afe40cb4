/* What becomes of a member whose files are damaged.
 *
 * Damage that stops it from going on fails it at once. Damage that the scrub, a digest or a copy
 * comes upon can wait, for every read is verified, and giving up in haste could cost the group its
 * majority. So a damaged primary hands over, and a sound one lets one damaged secondary go at a
 * time, when the group can spare it. Private to this folder. */
#pragma once

#include "proto/peer.pb-c.h"
#include "server/member/condition.h"

struct hf_heard_condition {
    struct hf_id id;
    uint64_t heard_us;
    struct hf_condition condition;
};

struct hf_repair {
    uint64_t shared_index; /* Once it has given up. */
    bool is_refilling;
    uint64_t unseated_index; /* Of the last checkpoint that was found to give it no seat. */

    bool is_damaged;
    bool is_leaving;
    bool lacks_room; /* For a refill, here or from here, as the operator's log last said. */
    struct hf_error damage;

    /* On the primary. */
    uint64_t next_review_us;
    struct hf_id spared; /* The secondary that may give up its data. */
    uint64_t checking_until_us;
    struct hf_heard_condition heard[HF_SEAT_LIMIT];
};

/* Once in each pass. */
void hf_repair_poll(struct hf_member *member);

void hf_repair_note_damage(struct hf_member *member, const struct hf_error *damage);
void hf_repair_on_spared(struct hf_member *member);

/* Whether --repair allows it, and a refill would fit beside the files that it has. */
bool hf_repair_can_refill(const struct hf_member *member);

/* Conditions, and leave to give up, ride beside heartbeats and their answers. */
void hf_condition_attach(const struct hf_member *member, const struct hf_message *message,
                         Hf__Condition *room, Hf__Envelope *envelope);
void hf_condition_hear(struct hf_member *member, const struct hf_id *peer,
                       const Hf__Envelope *envelope);
