/* What became of a conveyor's requests: the primary's answers and, once the route has changed, what
 * the log shows. */
#include "server/front/conveyor_parts.h"

enum fate {
    FATE_LOST,
    FATE_UNKNOWN,
    FATE_APPLIED
};

/* Our log has reached the fence, so a write that is not in it never will be. */
static enum fate fate_of(const struct hf_conveyor *conveyor, const struct hf_pending *pending)
{
    if (!is_write(pending))
        return FATE_LOST;
    if (pending->stage == HF_STAGE_ANSWERED)
        return may_decline(pending) && pending->entry.index == 0 ? FATE_LOST : FATE_APPLIED;
    const struct hf_replica *replica = hf_member_replica(member_of(conveyor));
    uint64_t index = pending->entry.index;
    uint64_t epoch = hf_replica_epoch_at(replica, index);
    if (index != 0 && epoch == pending->entry.epoch)
        return FATE_APPLIED;
    bool released = index != 0 && epoch == 0 && index <= hf_replica_view(replica)->last.index;
    return released || pending->untraceable ? FATE_UNKNOWN : FATE_LOST;
}

static void requeue(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_QUEUED);
    hf_queue_set_reply(&conveyor->queue, pending, (struct hf_slice){0});
    pending->entry = (struct hf_position){0};
    pending->untraceable = false;
}

/* It ran and left no receipt, so it said no. Our own data gives the particulars. */
static void decline_here(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    const struct hf_member *member = member_of(conveyor);
    struct hf_request request = pending->request;
    request.command = hf_command_declined(request.command);
    request.words = hf_conveyor_words_of(conveyor, pending);
    uint64_t time_ms = hf_replica_time_ms(hf_member_replica(member), hf_member_now_us(member));
    hf_queue_set_reply(&conveyor->queue, pending,
                       hf_executor_look_up(&conveyor->dispatch->executor, &request, time_ms));
}

/* Settles what was begun on an earlier route, from the newest request back: each inherits the
 * strongest fate of those after it, since it ran first. */
static void settle(struct hf_conveyor *conveyor)
{
    hf_conveyor_withdraw(conveyor);
    enum fate fate = FATE_LOST;
    for (uint64_t sequence = conveyor->started; sequence-- > conveyor->queue.first;) {
        struct hf_pending *pending = at(conveyor, sequence);
        fate = (enum fate)hf_max(fate, fate_of(conveyor, pending));
        if (fate == FATE_LOST)
            conveyor->started = sequence;
        if (pending->request.command == NULL)
            continue;
        if (fate == FATE_APPLIED && pending->reply.size == 0 && may_decline(pending) &&
            !pending->untraceable)
            decline_here(conveyor, pending);
        if (fate == FATE_LOST)
            requeue(conveyor, pending);
        else if (fate == FATE_APPLIED && pending->reply.size > 0)
            hf_conveyor_set_stage(conveyor, pending, HF_STAGE_ANSWERED);
        else if (pending->stage != HF_STAGE_ANSWERED)
            hf_conveyor_give_up(conveyor, pending, is_write(pending));
    }
    conveyor->route_number = conveyor->dispatch->route.number;
}

/* Only a write's fate is in the log. Reads need not wait for a member that is catching up. */
static bool can_settle(const struct hf_conveyor *conveyor)
{
    const struct hf_route *route = &conveyor->dispatch->route;
    if (conveyor->route_number == route->number || !route->ready)
        return false;
    for (uint64_t sequence = conveyor->queue.first; sequence < conveyor->started; sequence++) {
        if (is_write(at(conveyor, sequence)))
            return hf_route_has_reached_fence(route) &&
                   hf_member_has_enough_copies(member_of(conveyor), route->fence.index);
    }
    return true;
}

void hf_conveyor_reconcile(struct hf_conveyor *conveyor)
{
    if (can_settle(conveyor))
        settle(conveyor);
}

static struct hf_pending *find_away(const struct hf_conveyor *conveyor, uint64_t sequence)
{
    if (sequence < conveyor->queue.first || sequence >= conveyor->started)
        return NULL;
    return at(conveyor, sequence)->stage == HF_STAGE_AWAY ? at(conveyor, sequence) : NULL;
}

void hf_conveyor_on_answer(struct hf_conveyor *conveyor, uint64_t channel,
                           const struct hf_answer *answer)
{
    struct hf_pending *pending = find_away(conveyor, answer->sequence);
    if (pending == NULL || channel != conveyor->route_number)
        return;
    hf_queue_set_reply(&conveyor->queue, pending, answer->reply);
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_ANSWERED);
    if (answer->entry_index != 0)
        pending->entry = (struct hf_position){conveyor->route_epoch, answer->entry_index};
}

/* It stays AWAY, so this reply leaves only if the primary's is lost and the write took effect. */
static void look_up_here(struct hf_conveyor *conveyor, struct hf_pending *lookup, uint64_t time_ms)
{
    struct hf_request request = lookup->request;
    request.words = hf_conveyor_words_of(conveyor, lookup);
    hf_queue_set_reply(&conveyor->queue, lookup,
                       hf_executor_look_up(&conveyor->dispatch->executor, &request, time_ms));
}

void hf_conveyor_on_receipt(struct hf_conveyor *conveyor, const struct hf_payload *payload,
                            const struct hf_entry *entry)
{
    struct hf_pending *pending = find_away(conveyor, payload->tag.sequence);
    if (pending == NULL || hf_position_equal(pending->entry, entry->position))
        return;
    hf_queue_set_reply(&conveyor->queue, pending, payload->reply);
    pending->entry = entry->position;
    struct hf_pending *before = find_away(conveyor, payload->tag.sequence - 1);
    if (before != NULL && hf_command_is_lookup(before->request.command))
        look_up_here(conveyor, before, entry->time_ms);
}

void hf_conveyor_on_copy_installed(struct hf_conveyor *conveyor)
{
    for (uint64_t sequence = conveyor->queue.first; sequence < conveyor->started; sequence++)
        at(conveyor, sequence)->untraceable = at(conveyor, sequence)->stage == HF_STAGE_AWAY;
}
