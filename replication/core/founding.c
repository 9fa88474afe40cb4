#include "replication/core/founding.h"

#include "base/random.h"
#include "replication/core/election.h"

#define ROLL_CALL_US UINT64_C(250000)

/* Empty, and with no reason to think that the group exists. */
static bool is_blank(const struct hf_replica *replica)
{
    return replica->history.group.id == 0 && !replica->joining && replica->fork.id == 0;
}

bool hf_founding_is_ours(const struct hf_replica *replica)
{
    return is_blank(replica) && hf_rank(replica) == 0;
}

/* The roll call stands in for the first election: nobody else knows the new group's id. A pair gets
 * its tie-break later, so that the first entry is on both disks before anything is served. */
static void found_if_all_present(struct hf_replica *replica)
{
    struct hf_group group = replica->founding;
    for (size_t i = 0; i < group.seat_count; i++) {
        const struct hf_peer *peer = hf_find_peer(replica, &group.seats[i].member);
        if (peer != NULL && peer->marks[HF_MARK_GRANTED] == 0)
            return;
        group.seats[i].incarnation = peer != NULL ? peer->incarnation : replica->incarnation;
    }
    group.id = hf_prng_between(&replica->random, 1, UINT64_MAX);
    hf_election_proclaim(replica, &group, replica->view.epoch + 1);
    hf_announce(replica, HF_NEWS_FOUNDED, NULL);
}

void hf_founding_call_roll(struct hf_replica *replica)
{
    replica->view.primary = (struct hf_id){0};
    replica->election.stand_at_us = replica->now.us + ROLL_CALL_US;
    hf_election_begin_round(replica);
    hf_election_ask_everyone(replica, HF_MESSAGE_ROLL_CALL);
    found_if_all_present(replica);
}

void hf_founding_on_roll_call(struct hf_replica *replica, const struct hf_message *message)
{
    hf_send(replica, &message->peer,
            (struct hf_message){.kind = HF_MESSAGE_ROLL_CALL_REPLY,
                                .round = message->round,
                                .accepted = is_blank(replica)});
}

void hf_founding_on_reply(struct hf_replica *replica, struct hf_peer *peer,
                          const struct hf_message *message)
{
    if (!hf_founding_is_ours(replica) || !message->accepted ||
        message->round != replica->election.round)
        return;
    peer->marks[HF_MARK_GRANTED] = 1;
    found_if_all_present(replica);
}
