#include "replication/core/fork.h"

#include "base/random.h"
#include "replication/core/election.h"

/* A force leaps from this many epochs to twice as many: past any that the lost members can have
 * reached, and seldom to that of a rival. Fencing tokens have room for 2^27 epochs. */
#define LEAP_EPOCHS UINT64_C(2048)

/* Long enough after a start to have heard a primary, or else the epochs of the others. */
#define SURVEY_US UINT64_C(1000000)

/* A restart forgets the history of a refill, but the leap of its epoch betrays it. */
void hf_fork_start(struct hf_replica *replica)
{
    replica->has_strayed = hf_own_seat(replica) == NULL &&
                           replica->view.epoch >= replica->history.last.epoch + LEAP_EPOCHS;
}

enum hf_ruling hf_replica_judge_force(const struct hf_replica *replica)
{
    const struct hf_replica_view *view = &replica->view;
    if (view->group->id == 0 || view->outdated)
        return HF_RULING_EMPTY;
    if (!hf_id_is_empty(&view->primary))
        return HF_RULING_HAS_PRIMARY;
    if (hf_group_find(view->group, &replica->id) == NULL)
        return HF_RULING_NOT_LISTED;
    bool is_early = replica->now.us < replica->started_us + SURVEY_US ||
                    replica->now.us < replica->election.promised_until_us;
    return is_early || replica->election.is_forcing || view->stopping ? HF_RULING_BUSY
                                                                      : HF_RULING_ALLOWED;
}

void hf_fork_force(struct hf_replica *replica)
{
    struct hf_group group = replica->history.group;
    uint64_t known_epoch =
        hf_max(hf_max(replica->view.epoch, replica->highest_epoch), replica->fork.epoch);
    struct hf_fork fork = {.parent_id = group.fork.id,
                           .position = replica->history.last,
                           .commit_index = replica->view.commit_index,
                           .author = replica->id};
    const struct hf_seat *seat = hf_own_seat(replica);
    if (seat != NULL && seat->tenure != HF_TENURE_ENTERING)
        fork.author_incarnation = replica->incarnation;
    fork.id = hf_prng_between(&replica->random, 1, UINT64_MAX);
    fork.epoch = known_epoch + hf_prng_between(&replica->random, LEAP_EPOCHS, 2 * LEAP_EPOCHS);
    group.fork = fork;
    hf_group_leave_one_vote(&group, &replica->id, replica->incarnation);

    hf_election_proclaim(replica, &group, fork.epoch);
    hf_announce(replica, HF_NEWS_FORCED, NULL);
    replica->election.is_forcing = true;
    replica->has_strayed = false;
}

/* How much of our log the newer history certainly has. */
static uint64_t shared_index(const struct hf_replica *replica, const struct hf_fork *newer)
{
    const struct hf_fork *own = &replica->history.group.fork;
    bool is_rival = newer->parent_id != own->id;
    struct hf_position match;
    if (is_rival && newer->parent_id != own->parent_id)
        return 0;
    uint64_t limit = is_rival ? own->position.index : replica->history.last.index;
    if (hf_history_find_match(&replica->history, newer->position, &match) &&
        match.epoch == newer->position.epoch)
        return hf_min(limit, match.index); /* One primary wrote both logs that far. */
    uint64_t commit_index = is_rival ? own->commit_index : replica->view.commit_index;
    return hf_min(commit_index, newer->commit_index);
}

static void give_up(struct hf_replica *replica, uint64_t index)
{
    hf_become_secondary(replica, replica->view.epoch);
    replica->view.outdated = true;
    hf_act(replica, (struct hf_action){.kind = HF_ACTION_GIVE_UP, .index = index});
}

/* It goes by the author, not by whoever brings the news: a rightful history has members that ours
 * never knew. And by the newest group, for a restart forgets what had committed, while a vote
 * leaves the group only once its loss has. */
bool hf_replica_disowns(const struct hf_replica *replica, const struct hf_fork *fork)
{
    const struct hf_group *group = &replica->history.group;
    if (hf_id_is_empty(&fork->author) || !hf_fork_is_newer(fork, &replica->fork) ||
        !hf_position_is_before(fork->position, replica->history.last))
        return false;
    const struct hf_seat *seat = hf_group_find(group, &fork->author);
    if (seat == NULL)
        return true;
    if (fork->author_incarnation == 0 ||
        hf_group_seat(group, &fork->author, fork->author_incarnation) != NULL)
        return false;
    /* Only a removal takes a vote away, or else a rival force. */
    return seat->tenure != HF_TENURE_VOTELESS || fork->parent_id == group->fork.id;
}

static bool on_newer(struct hf_replica *replica, const struct hf_message *message)
{
    if (message->group_id == 0)
        return false; /* Hearsay, perhaps of another group. */
    if (hf_replica_disowns(replica, &message->fork))
        return false;
    if (replica->view.group->id == 0 && replica->view.epoch == 0) {
        replica->fork = message->fork;
        return true;
    }
    hf_announce(replica, HF_NEWS_OUTDATED, &message->peer);
    give_up(replica, shared_index(replica, &message->fork));
    return false;
}

bool hf_fork_admits(struct hf_replica *replica, const struct hf_message *message)
{
    /* Others give up their data for a history, so none may hear of one that a crash would undo. */
    if (replica->election.is_forcing)
        return false;
    if (hf_fork_is_newer(&message->fork, &replica->fork))
        return on_newer(replica, message);
    if (hf_fork_is_newer(&replica->fork, &message->fork)) {
        if (replica->view.group->id != 0)
            hf_send(replica, &message->peer, (struct hf_message){.kind = HF_MESSAGE_NEWER_HISTORY});
        else if (message->kind == HF_MESSAGE_HEARTBEAT && hf_id_is_empty(&replica->view.primary))
            give_up(replica, 0); /* The history that we took on may be no more. */
        return false;
    }
    if (replica->has_strayed && message->kind == HF_MESSAGE_HEARTBEAT)
        give_up(replica, replica->history.last.index);
    return !replica->has_strayed;
}

/* A founder that was still empty at the fork meets its old vote on the way, and must not use it. */
void hf_fork_check_refill(struct hf_replica *replica)
{
    if (replica->fork.id != replica->history.group.fork.id && !replica->view.outdated &&
        hf_own_seat(replica) != NULL)
        give_up(replica, replica->history.last.index);
}
