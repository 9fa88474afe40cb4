#include "replication/core/group.h"

bool hf_id_parse(struct hf_slice text, struct hf_id *id)
{
    if (text.size == 0 || text.size >= sizeof(id->text))
        return false;
    struct hf_id parsed = {0};
    memcpy(parsed.text, text.data, text.size);
    if (strspn(parsed.text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_") !=
        text.size)
        return false;
    *id = parsed;
    return true;
}

static bool votes_without(const struct hf_seat *seat, enum hf_tenure left_out)
{
    return seat->tenure != left_out && seat->tenure != HF_TENURE_VOTELESS;
}

bool hf_group_is_joint(const struct hf_group *group)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        enum hf_tenure tenure = group->seats[i].tenure;
        if (tenure == HF_TENURE_ENTERING || tenure == HF_TENURE_LEAVING)
            return true;
    }
    return !hf_id_equal(&group->tie_break, &group->old_tie_break);
}

size_t hf_group_voter_count(const struct hf_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->seat_count; i++)
        count += votes_without(&group->seats[i], HF_TENURE_LEAVING);
    return count;
}

bool hf_group_is_pair(const struct hf_group *group)
{
    return hf_group_voter_count(group) == 2 || !hf_id_is_empty(&group->old_tie_break);
}

const struct hf_seat *hf_group_seat(const struct hf_group *group, const struct hf_id *member,
                                    uint64_t incarnation)
{
    for (size_t i = 0; incarnation != 0 && i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        if (seat->incarnation == incarnation && hf_id_equal(&seat->member, member))
            return seat;
    }
    return NULL;
}

const struct hf_seat *hf_group_find(const struct hf_group *group, const struct hf_id *member)
{
    for (size_t i = group->seat_count; i > 0; i--) {
        if (hf_id_equal(&group->seats[i - 1].member, member))
            return &group->seats[i - 1];
    }
    return NULL;
}

static uint64_t quorum_without(const struct hf_group *group, enum hf_tenure left_out,
                               const struct hf_id *tie_break, const uint64_t values[HF_SEAT_LIMIT])
{
    uint64_t descending[HF_SEAT_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < group->seat_count; i++) {
        if (!votes_without(&group->seats[i], left_out))
            continue;
        if (!hf_id_is_empty(tie_break) && hf_id_equal(&group->seats[i].member, tie_break))
            return values[i];
        size_t place = count++;
        for (; place > 0 && descending[place - 1] < values[i]; place--)
            descending[place] = descending[place - 1];
        descending[place] = values[i];
    }
    return count == 0 ? 0 : descending[count / 2];
}

uint64_t hf_group_quorum(const struct hf_group *group, const uint64_t values[HF_SEAT_LIMIT])
{
    return hf_min(quorum_without(group, HF_TENURE_ENTERING, &group->old_tie_break, values),
                  quorum_without(group, HF_TENURE_LEAVING, &group->tie_break, values));
}

uint64_t hf_group_majority(const struct hf_group *group, const uint64_t values[HF_SEAT_LIMIT])
{
    static const struct hf_id nobody = {0};
    return hf_min(quorum_without(group, HF_TENURE_ENTERING, &nobody, values),
                  quorum_without(group, HF_TENURE_LEAVING, &nobody, values));
}

static size_t place_of(const struct hf_group *group, const struct hf_id *member)
{
    const struct hf_seat *seat = hf_group_find(group, member);
    HF_ASSERT(seat != NULL);
    return (size_t)(seat - group->seats);
}

/* The seat that was at `place`, if any, is then there and at the next. */
static void open_place(struct hf_group *group, size_t place)
{
    HF_ASSERT(group->seat_count < HF_SEAT_LIMIT);
    struct hf_seat *seat = &group->seats[place];
    memmove(seat + 1, seat, (group->seat_count++ - place) * sizeof(*seat));
}

static void close_place(struct hf_group *group, size_t place)
{
    struct hf_seat *seat = &group->seats[place];
    memmove(seat, seat + 1, (--group->seat_count - place) * sizeof(*seat));
}

void hf_group_list(struct hf_group *group, const struct hf_id *member, enum hf_seat_kind kind,
                   const struct hf_address *address)
{
    if (hf_group_find(group, member) == NULL) {
        size_t place = 0;
        while (place < group->seat_count &&
               strcmp(group->seats[place].member.text, member->text) < 0)
            place++;
        open_place(group, place);
        group->seats[place] = (struct hf_seat){.member = *member, .tenure = HF_TENURE_VOTELESS};
    }
    struct hf_seat *seat = &group->seats[place_of(group, member)];
    seat->kind = kind;
    seat->address = *address;
}

void hf_group_begin_readmission(struct hf_group *group, const struct hf_id *member,
                                uint64_t incarnation)
{
    HF_ASSERT(!hf_group_is_joint(group));
    size_t place = place_of(group, member);
    if (group->seats[place].tenure != HF_TENURE_VOTELESS) {
        open_place(group, place);
        group->seats[place++].tenure = HF_TENURE_LEAVING;
    }
    group->seats[place].tenure = HF_TENURE_ENTERING;
    group->seats[place].incarnation = incarnation;
}

void hf_group_begin_removal(struct hf_group *group, const struct hf_id *member)
{
    HF_ASSERT(!hf_group_is_joint(group));
    size_t place = place_of(group, member);
    if (group->seats[place].tenure == HF_TENURE_VOTELESS)
        close_place(group, place);
    else
        group->seats[place].tenure = HF_TENURE_LEAVING;
}

void hf_group_end_transition(struct hf_group *group)
{
    for (size_t place = group->seat_count; place-- > 0;) {
        if (group->seats[place].tenure == HF_TENURE_LEAVING)
            close_place(group, place);
        else if (group->seats[place].tenure == HF_TENURE_ENTERING)
            group->seats[place].tenure = HF_TENURE_STAYING;
    }
    group->old_tie_break = group->tie_break;
    if (hf_id_is_empty(&group->tie_break))
        group->degraded = false;
}

void hf_group_leave_one_vote(struct hf_group *group, const struct hf_id *member,
                             uint64_t incarnation)
{
    for (size_t place = group->seat_count; place-- > 0;) {
        struct hf_seat *seat = &group->seats[place];
        seat->tenure = HF_TENURE_VOTELESS;
        seat->incarnation = 0;
        if (hf_group_find(group, &seat->member) != seat)
            close_place(group, place);
    }
    struct hf_seat *own = &group->seats[place_of(group, member)];
    own->tenure = HF_TENURE_STAYING;
    own->incarnation = incarnation;
    if (own->kind == HF_SEAT_NON_VOTING)
        own->kind = HF_SEAT_VOTER;
    group->tie_break = group->old_tie_break = (struct hf_id){0};
    group->degraded = false;
}
