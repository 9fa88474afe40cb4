#include "server/member/state.h"

/* Some heartbeats' worth: older news is that of a member which is down. */
#define NEWS_LIFE_US HF_SILENCE_MAX_US
#define CHECK_LIFE_US UINT64_C(1000000)

static struct hf_condition own_condition(const struct hf_member *member)
{
    return (struct hf_condition){
        .is_damaged = member->repair.is_damaged,
        .cannot_refill = member->repair.is_damaged && !hf_repair_can_refill(member),
        .scrubbed_ms = member->scrub.finished_ms,
        .lost_count = member->lost.count,
        .digest = *hf_store_digest(member->store),
    };
}

bool hf_member_condition(const struct hf_member *member, const struct hf_id *id,
                         struct hf_condition *condition)
{
    *condition = (struct hf_condition){0};
    if (hf_id_equal(id, &member->config->id)) {
        *condition = own_condition(member);
        return true;
    }
    for (size_t i = 0; i < HF_SEAT_LIMIT; i++) {
        const struct hf_heard_condition *heard = &member->repair.heard[i];
        if (hf_id_equal(&heard->id, id) && member->now.us < heard->heard_us + NEWS_LIFE_US) {
            *condition = heard->condition;
            return true;
        }
    }
    return false;
}

void hf_member_prolong_check(struct hf_member *member)
{
    member->repair.checking_until_us = member->now.us + CHECK_LIFE_US;
}

void hf_member_end_check(struct hf_member *member)
{
    member->repair.checking_until_us = 0;
}

struct hf_position hf_member_begin_check(struct hf_member *member)
{
    if (member->now.us < member->repair.checking_until_us)
        return (struct hf_position){0};
    hf_member_prolong_check(member);
    hf_member_propose(member, &(struct hf_payload){.is_marker = true});
    return member->view->last;
}

void hf_condition_attach(const struct hf_member *member, const struct hf_message *message,
                         Hf__Condition *room, Hf__Envelope *envelope)
{
    if (message->kind == HF_MESSAGE_HEARTBEAT)
        envelope->may_give_up = hf_id_equal(&message->peer, &member->repair.spared);
    if (message->kind != HF_MESSAGE_HEARTBEAT_REPLY)
        return;
    struct hf_condition own = own_condition(member);
    hf__condition__init(room);
    room->damaged = own.is_damaged;
    room->cannot_refill = own.cannot_refill;
    room->scrubbed_ms = own.scrubbed_ms;
    room->lost_count = own.lost_count;
    if (own.digest.state != HF_DIGEST_PENDING) {
        room->marker_epoch = own.digest.marker.epoch;
        room->marker_index = own.digest.marker.index;
        room->digested = own.digest.state == HF_DIGEST_DONE;
        room->digest = own.digest.sum;
        room->key_count = own.digest.key_count;
    }
    envelope->condition = room;
}

/* That member's place, or else the one that has gone longest without news. */
static struct hf_heard_condition *place_for(struct hf_repair *repair, const struct hf_id *id)
{
    struct hf_heard_condition *oldest = &repair->heard[0];
    for (size_t i = 0; i < HF_SEAT_LIMIT; i++) {
        if (hf_id_equal(&repair->heard[i].id, id))
            return &repair->heard[i];
        if (repair->heard[i].heard_us < oldest->heard_us)
            oldest = &repair->heard[i];
    }
    return oldest;
}

void hf_condition_hear(struct hf_member *member, const struct hf_id *peer,
                       const Hf__Envelope *envelope)
{
    if (envelope->may_give_up && hf_id_equal(peer, &member->view->primary))
        hf_repair_on_spared(member);
    const Hf__Condition *wire = envelope->condition;
    if (wire == NULL)
        return;
    struct hf_store_digest digest = {
        .marker = {wire->marker_epoch, wire->marker_index},
        .state = wire->digested ? HF_DIGEST_DONE : HF_DIGEST_FAILED,
        .sum = wire->digest,
        .key_count = wire->key_count,
    };
    *place_for(&member->repair, peer) = (struct hf_heard_condition){
        *peer,
        member->now.us,
        {wire->damaged, wire->cannot_refill, wire->scrubbed_ms, wire->lost_count, digest}};
}
