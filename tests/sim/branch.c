#include "branch.h"

#include "trace.h"

const struct hf_fork *fork_of(const struct sim_entry *last)
{
    static const struct hf_fork unforced = {0};
    return last->group != NULL ? &last->group->fork : &unforced;
}

struct sim_branch *branch_begin(struct sim *sim, struct sim_entry *first,
                                struct sim_entry *committed)
{
    struct sim_branch *branch = hf_arena_alloc(&sim->arena, sizeof(*branch));
    *branch = (struct sim_branch){
        .fork = *fork_of(first), .first = first, .committed = committed, .earlier = sim->branches};
    sim->branches = branch;
    return branch;
}

/* NULL for a history that a test made up. */
static struct sim_branch *find(const struct sim *sim, const struct hf_fork *fork)
{
    struct sim_branch *branch = sim->branches;
    while (branch != NULL && branch->fork.id != fork->id)
        branch = branch->earlier;
    return branch;
}

struct sim_branch *branch_newest(const struct sim *sim)
{
    const struct hf_fork *newest = fork_of(sim->origin);
    for (size_t node = 0; node < sim->size; node++) {
        const struct hf_fork *fork = fork_of(sim->members[node].disk.current.last);
        if (hf_fork_is_newer(fork, newest))
            newest = fork;
    }
    return find(sim, newest);
}

bool branch_has_committed(const struct sim_branch *branch, const struct sim_entry *entry)
{
    return history_includes(branch->committed, entry);
}

bool branch_is_disowned(const struct sim_branch *branch, const struct sim_member *member)
{
    const struct hf_fork *fork = &branch->fork;
    const struct sim_entry *last = member->disk.current.last;
    if (!hf_fork_is_newer(fork, fork_of(last)) ||
        !hf_position_is_before(fork->position, last->fields.position))
        return false;
    const struct hf_seat *seat = hf_group_find(last->group, &fork->author);
    bool has_lost_vote =
        fork->author_incarnation != 0 &&
        hf_group_seat(last->group, &fork->author, fork->author_incarnation) == NULL;
    return seat == NULL ||
           (has_lost_vote && (seat->incarnation != 0 || fork->parent_id == fork_of(last)->id));
}

/* A crash may undo a force, or the beginning of a refill. */
void branch_note_start(struct sim *sim, struct sim_member *member)
{
    const struct sim_image *log = &member->disk.current;
    if (member->branch == NULL || log->vote.epoch < member->branch->fork.epoch)
        member->branch = find(sim, fork_of(log->last));
}

static void check_what_it_saves(struct sim *sim, const struct sim_member *member,
                                const struct sim_branch *newer, uint64_t index)
{
    struct sim_entry *last = member->disk.current.last;
    if (index > index_of(last) || !history_includes(newer->first, history_at(last, index)))
        sim_fail(sim, "%s would not save divergent writes up to %" PRIu64, member->id.text, index);
}

void branch_note_message(struct sim *sim, struct sim_member *member,
                         const struct hf_message *message, struct hf_actions actions)
{
    if (message->fork.id == member->branch->fork.id || message->group_id == 0)
        return;
    struct sim_branch *other = find(sim, &message->fork);
    if (other == NULL || !hf_fork_is_newer(&other->fork, &member->branch->fork))
        return;
    if (branch_is_disowned(other, member)) {
        if (actions.count > 0)
            sim_fail(sim, "%s heeds the force of a member that it has removed", member->id.text);
        return;
    }
    for (size_t place = 0; place < actions.count; place++) {
        if (actions.at[place].kind == HF_ACTION_GIVE_UP)
            check_what_it_saves(sim, member, other, actions.at[place].index);
    }
    bool is_empty = member->disk.current.last == sim->origin;
    bool from_primary = message->kind == HF_MESSAGE_HEARTBEAT || message->kind == HF_MESSAGE_APPEND;
    if (is_empty && from_primary && hf_id_equal(&member->view->primary, &message->peer))
        member->branch = other;
    else if (!hf_id_is_empty(&member->view->primary) && !hf_message_is_reply(message))
        sim_fail(sim, "%s goes on although it has heard of a newer history", member->id.text);
}

void check_told_branch(struct sim *sim, const struct sim_member *from,
                       const struct hf_message *message)
{
    const struct sim_branch *branch = find(sim, &message->fork);
    if (message->fork.id != 0 && from->disk.current.last == branch->first &&
        epoch_of(from->disk.synced.last) < branch->fork.epoch &&
        from->view->role == HF_ROLE_CANDIDATE)
        sim_fail(sim, "%s told of a force that a power cut would undo", from->id.text);
}
