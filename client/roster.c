#include "client/roster.h"

#include "base/clock.h"
#include "base/random.h"

#define SHORTEST_REST_US (250 * HF_US_PER_MS)
#define LONGEST_REST_US (60000 * HF_US_PER_MS)
#define TRIAL_US (2000 * HF_US_PER_MS) /* For a trial whose outcome is never reported. */

enum {
    REST_PER_COST = 10,
    DOUBLING_LIMIT = 8
};

_Static_assert((int)HF_ROSTER_SIZE > 2 * (int)HF_MEMBER_LIMIT, "room to learn a whole group");

void hf_roster_init(struct hf_roster *roster, const struct hf_settings *settings)
{
    *roster = (struct hf_roster){
        .listed = settings->member_count,
        .listed_only = settings->listed_only != 0,
        .current = &roster->seats[0],
        .reader = hf_random_id() % settings->member_count, /* Clients spread themselves out. */
    };
    pthread_mutex_init(&roster->lock, NULL);
    for (size_t i = 0; i < HF_ROSTER_SIZE; i++)
        roster->seats[i].member.id = HF_ROSTER_SIZE + i;
    for (size_t i = 0; i < roster->listed; i++)
        roster->seats[i].address = settings->members[i];
}

void hf_roster_destroy(struct hf_roster *roster)
{
    pthread_mutex_destroy(&roster->lock);
}

static struct hf_seat *seat_of(struct hf_roster *roster, struct hf_member member)
{
    return &roster->seats[member.id % HF_ROSTER_SIZE];
}

static size_t index_of(const struct hf_roster *roster, const struct hf_seat *seat)
{
    return (size_t)(seat - roster->seats);
}

static bool is_in(uint32_t set, const struct hf_seat *seat)
{
    return (set & hf_member_bit(seat->member)) != 0;
}

/* Takes the one trial that a member is due after a rest. */
static bool claim_trial(struct hf_seat *seat, uint64_t now_us)
{
    if (now_us < seat->rests_until_us)
        return false;
    seat->rests_until_us = now_us + TRIAL_US;
    return true;
}

/* The listed member after `seat` that is not in `tried`, and if possible has not just failed. */
static struct hf_seat *next_listed(struct hf_roster *roster, const struct hf_seat *seat,
                                   uint32_t tried, uint64_t now_us)
{
    size_t first = hf_min(index_of(roster, seat) + 1, roster->listed);
    struct hf_seat *resting = NULL;
    for (size_t i = 0; i < roster->listed; i++) {
        struct hf_seat *next = &roster->seats[(first + i) % roster->listed];
        if (is_in(tried, next))
            continue;
        if (next->failures == 0 || now_us >= next->rests_until_us)
            return next;
        if (resting == NULL)
            resting = next;
    }
    return resting;
}

static struct hf_seat *choose_secondary(struct hf_roster *roster, uint32_t tried, uint64_t now_us)
{
    for (size_t i = 0; i < roster->listed; i++) {
        struct hf_seat *seat = &roster->seats[(roster->reader + i) % roster->listed];
        if (seat != roster->primary && !is_in(tried, seat) &&
            (seat->failures == 0 || claim_trial(seat, now_us))) {
            roster->reader = index_of(roster, seat);
            return seat;
        }
    }
    return NULL;
}

/* NULL while a listed member answers, for the others may be out of this client's reach. */
static struct hf_seat *choose_unlisted(struct hf_roster *roster, uint32_t tried, uint64_t now_us)
{
    for (size_t i = 0; i < roster->listed; i++) {
        if (roster->seats[i].failures == 0)
            return NULL;
    }
    for (size_t i = roster->listed; i < HF_ROSTER_SIZE; i++) {
        struct hf_seat *seat = &roster->seats[i];
        if (seat->is_member && !is_in(tried, seat) &&
            (seat->failures == 0 || claim_trial(seat, now_us)))
            return seat;
    }
    return NULL;
}

static struct hf_seat *choose_any(struct hf_roster *roster, uint32_t tried)
{
    for (size_t i = 0; i < HF_ROSTER_SIZE; i++) {
        struct hf_seat *seat = &roster->seats[i];
        if ((i < roster->listed || seat->is_member) && !is_in(tried, seat))
            return seat;
    }
    return NULL;
}

static struct hf_seat *choose(struct hf_roster *roster, enum hf_aim aim, uint32_t tried,
                              uint64_t now_us)
{
    if (aim == HF_AIM_EVERYONE)
        return choose_any(roster, tried);
    struct hf_seat *secondary =
        aim == HF_AIM_SECONDARY ? choose_secondary(roster, tried, now_us) : NULL;
    if (secondary != NULL)
        return secondary;

    struct hf_seat *primary = roster->primary;
    if (primary != NULL && !is_in(tried, primary) &&
        (primary == roster->current || aim == HF_AIM_PRIMARY || claim_trial(primary, now_us)))
        return primary;
    struct hf_seat *next = is_in(tried, roster->current)
                               ? next_listed(roster, roster->current, tried, now_us)
                               : roster->current;
    if (next != NULL && (next->failures == 0 || now_us >= next->rests_until_us))
        return next;
    struct hf_seat *unlisted = choose_unlisted(roster, tried, now_us);
    return unlisted != NULL ? unlisted : next;
}

bool hf_roster_choose(struct hf_roster *roster, enum hf_aim aim, uint32_t tried, uint64_t now_us,
                      struct hf_member *member)
{
    pthread_mutex_lock(&roster->lock);
    const struct hf_seat *seat = choose(roster, aim, tried, now_us);
    if (seat != NULL)
        *member = seat->member;
    pthread_mutex_unlock(&roster->lock);
    return seat != NULL;
}

struct hf_address hf_roster_address(struct hf_roster *roster, struct hf_member member)
{
    pthread_mutex_lock(&roster->lock);
    struct hf_address address = seat_of(roster, member)->address;
    pthread_mutex_unlock(&roster->lock);
    return address;
}

bool hf_roster_primary(struct hf_roster *roster, struct hf_address *address)
{
    pthread_mutex_lock(&roster->lock);
    bool known = roster->primary != NULL;
    if (known)
        *address = roster->primary->address;
    pthread_mutex_unlock(&roster->lock);
    return known;
}

static struct hf_seat *find(struct hf_roster *roster, const char *text)
{
    for (size_t i = 0; i < hf_min(roster->listed + roster->learnt, HF_ROSTER_SIZE); i++) {
        if (strcmp(roster->seats[i].address.text, text) == 0)
            return &roster->seats[i];
    }
    return NULL;
}

/* NULL if the text is no address, or not one to dial. */
static struct hf_seat *find_or_learn(struct hf_roster *roster, const char *text)
{
    struct hf_seat *seat = find(roster, text);
    struct hf_address address;
    if (seat != NULL || hf_address_parse(hf_text(text), &address, NULL) != HF_OK)
        return seat;
    seat = find(roster, address.text);
    if (seat != NULL || roster->listed_only)
        return seat;

    do
        seat =
            &roster->seats[roster->listed + roster->learnt++ % (HF_ROSTER_SIZE - roster->listed)];
    while (seat->is_member);
    *seat = (struct hf_seat){.member.id = seat->member.id + HF_ROSTER_SIZE, .address = address};
    if (roster->current == seat)
        roster->current = &roster->seats[0];
    if (roster->primary == seat)
        roster->primary = NULL;
    return seat;
}

void hf_roster_learn(struct hf_roster *roster, struct hf_member member, char *const *addresses,
                     size_t count)
{
    pthread_mutex_lock(&roster->lock);
    for (size_t i = 0; i < HF_ROSTER_SIZE; i++)
        roster->seats[i].is_member = roster->seats[i].member.id == member.id;
    for (size_t i = 0; i < hf_min(count, HF_MEMBER_LIMIT); i++) {
        struct hf_seat *seat = find_or_learn(roster, addresses[i]);
        if (seat != NULL)
            seat->is_member = true;
    }
    pthread_mutex_unlock(&roster->lock);
}

static void move_on_from(struct hf_roster *roster, const struct hf_seat *seat, uint64_t now_us)
{
    if (roster->primary == seat)
        roster->primary = NULL;
    struct hf_seat *next = next_listed(roster, seat, hf_member_bit(seat->member), now_us);
    if (roster->current == seat && next != NULL)
        roster->current = next;
}

static void note_answer(struct hf_roster *roster, struct hf_seat *seat, enum hf_showing showing,
                        const char *primary)
{
    seat->failures = 0;
    seat->rests_until_us = 0;
    if (showing == HF_SHOWED_OUTAGE)
        move_on_from(roster, seat, hf_clock_us());
    if (primary[0] != '\0')
        roster->primary = find_or_learn(roster, primary);
    else if (showing == HF_SHOWED_SERVICE)
        roster->primary = seat;
    else if (showing == HF_SHOWED_STALE && roster->primary == NULL) /* It may be the primary. */
        roster->reader = (index_of(roster, seat) + 1) % roster->listed;
    if (roster->primary == seat || (showing == HF_SHOWED_SERVICE && roster->current->failures > 0))
        roster->current = seat;
}

void hf_roster_heard(struct hf_roster *roster, struct hf_member member, enum hf_showing showing,
                     const char *primary)
{
    pthread_mutex_lock(&roster->lock);
    struct hf_seat *seat = seat_of(roster, member);
    if (seat->member.id == member.id)
        note_answer(roster, seat, showing, primary);
    pthread_mutex_unlock(&roster->lock);
}

void hf_roster_failed(struct hf_roster *roster, struct hf_member member, uint64_t asked_us,
                      uint64_t now_us)
{
    pthread_mutex_lock(&roster->lock);
    struct hf_seat *seat = seat_of(roster, member);
    if (seat->member.id == member.id) {
        /* Calls that were under way together have met one failure, not many. */
        if (asked_us >= seat->member.failed_us) {
            uint64_t rest_us = hf_max(REST_PER_COST * (now_us - asked_us), SHORTEST_REST_US);
            rest_us <<= hf_min(seat->failures++, DOUBLING_LIMIT);
            seat->rests_until_us = now_us + hf_min(rest_us, LONGEST_REST_US);
            seat->member.failed_us = now_us;
        }
        move_on_from(roster, seat, now_us);
    }
    pthread_mutex_unlock(&roster->lock);
}
