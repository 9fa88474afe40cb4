#include "group_checks.h"

#include "trace.h"

/* Longer than the core heeds an order, on the slowest clock. */
#define ORDER_LIFE_US (6 * SECOND)

static bool decides_without(const struct hf_group *group, const bool counted[HF_SEAT_LIMIT],
                            enum hf_tenure left_out, const struct hf_id *tie_break)
{
    size_t seats = 0;
    size_t ayes = 0;
    for (size_t place = 0; place < group->seat_count; place++) {
        const struct hf_seat *seat = &group->seats[place];
        if (seat->tenure == left_out || seat->tenure == HF_TENURE_VOTELESS)
            continue;
        size_t weight = tie_break != NULL && hf_id_equal(&seat->member, tie_break) ? 2 : 1;
        seats += weight;
        ayes += counted[place] ? weight : 0;
    }
    return 2 * ayes > seats;
}

bool checks_quorum(const struct hf_group *group, const bool counted[HF_SEAT_LIMIT])
{
    return decides_without(group, counted, HF_TENURE_ENTERING, &group->old_tie_break) &&
           decides_without(group, counted, HF_TENURE_LEAVING, &group->tie_break);
}

bool checks_majority(const struct hf_group *group, const bool counted[HF_SEAT_LIMIT])
{
    return decides_without(group, counted, HF_TENURE_ENTERING, NULL) &&
           decides_without(group, counted, HF_TENURE_LEAVING, NULL);
}

/* Whether the seats of `before` in `set` could decide while all the others of `after` do too. */
static bool splits(const struct hf_group *before, const struct hf_group *after, unsigned set)
{
    bool inside[HF_SEAT_LIMIT] = {0};
    bool outside[HF_SEAT_LIMIT] = {0};
    for (size_t place = 0; place < before->seat_count; place++)
        inside[place] = (set >> place & 1) != 0;
    for (size_t place = 0; place < after->seat_count; place++) {
        const struct hf_seat *seat = &after->seats[place];
        const struct hf_seat *old = hf_group_seat(before, &seat->member, seat->incarnation);
        outside[place] = old == NULL || !inside[old - before->seats];
    }
    return checks_quorum(before, inside) && checks_quorum(after, outside);
}

void check_group_change(struct sim *sim, const struct sim_member *author,
                        const struct sim_entry *entry)
{
    const struct hf_group *before = entry->previous->group;
    const struct hf_group *after = entry->group;
    const char *name = author->id.text;
    if (history_at(entry->previous, author->view->commit_index)->group != before)
        sim_fail(sim, "%s changed the group before the last change had committed", name);
    for (unsigned set = 0; set < 1U << before->seat_count; set++) {
        if (splits(before, after, set))
            sim_fail(sim, "quorums before and after " POSITION_FORMAT " need not meet",
                     POSITION_OF(entry));
    }
    const struct hf_seat *own = hf_group_seat(after, &author->id, author->disk.incarnation);
    if (own == NULL)
        sim_fail(sim, "%s removed itself while it was the primary", name);
    if (hf_group_voter_count(after) == 2 && hf_group_voter_count(before) != 2 &&
        own->tenure != HF_TENURE_LEAVING && !hf_id_equal(&after->tie_break, &author->id))
        sim_fail(sim, "%s made a pair without taking the tie-break", name);
}

static bool is_chosen(const struct sim *sim, const struct hf_group *group,
                      const struct sim_member *member)
{
    return group->failover == HF_FAILOVER_AUTOMATIC ||
           hf_id_equal(&group->appointed, &member->id) ||
           (member->said.ordered_us != 0 && sim->now_us < member->said.ordered_us + ORDER_LIFE_US);
}

void check_standing(struct sim *sim, struct sim_member *candidate)
{
    const struct hf_group *group = candidate->disk.current.last->group;
    if (group == NULL || hf_group_seat(group, &candidate->id, candidate->disk.incarnation) == NULL)
        sim_fail(sim, "%s stood without a vote", candidate->id.text);
    candidate->said.may_serve = is_chosen(sim, group, candidate);
    candidate->said.told_to_hand_over = false;
}

void check_may_serve(struct sim *sim, const struct sim_member *primary)
{
    if (!primary->said.may_serve)
        sim_fail(sim, "%s took over by itself under manual failover", primary->id.text);
}

void check_may_hand_over(struct sim *sim, const struct sim_member *primary, struct sim_member *heir)
{
    const struct hf_group *group = primary->disk.current.last->group;
    bool is_leaving = hf_group_find(group, &primary->id)->tenure == HF_TENURE_LEAVING;
    bool is_regent_of_heir = !primary->said.may_serve && heir->said.ordered_us != 0;
    if (!is_chosen(sim, group, heir) && !primary->said.told_to_hand_over && !is_leaving &&
        !is_regent_of_heir)
        sim_fail(sim, "%s handed over by itself under manual failover", primary->id.text);
}
