#include "server/front/outlook.h"

#include <inttypes.h>

#include "base/plural.h"

#define FORCE "run `holdfast failover --force`"

/* The members with a vote. */
struct census {
    size_t count;
    size_t up_count;
    const struct hf_seat *absent;    /* One of them that is down, stalled or refilling. */
    const struct hf_seat *secondary; /* One of them that is not the primary. */
};

static bool ask_primary(const struct hf_member *member, const struct hf_id *id,
                        struct hf_peer_view *peer)
{
    return hf_member_view(member)->role == HF_ROLE_PRIMARY &&
           hf_replica_peer(hf_member_replica(member), id, peer);
}

bool hf_outlook_is_up(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_links *links = hf_member_links(member);
    struct hf_peer_view view;
    size_t peer;
    if (ask_primary(member, id, &view) && !view.up)
        return false;
    /* A closed link tells of a stop or a crash before the heartbeats are missed. */
    return !hf_links_find(links, id, &peer) || hf_links_reach(links, id);
}

bool hf_outlook_has_vote(const struct hf_member *member, const struct hf_seat *seat)
{
    struct hf_peer_view view;
    if (ask_primary(member, &seat->member, &view))
        return view.admitted;
    return seat->tenure == HF_TENURE_STAYING && hf_member_view(member)->group->id != 0 &&
           (!hf_id_equal(&seat->member, hf_member_id(member)) ||
            seat->incarnation == hf_member_incarnation(member));
}

static bool is_stalled(const struct hf_member *member, const struct hf_id *id)
{
    struct hf_peer_view view;
    return ask_primary(member, id, &view) && view.health == HF_HEALTH_STALLED;
}

static struct census take_census(const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    const struct hf_group *group = view->group;
    struct census census = {0};
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        if (seat->tenure == HF_TENURE_VOTELESS || seat->tenure == HF_TENURE_LEAVING)
            continue;
        census.count++;
        if (hf_outlook_is_up(member, &seat->member) && hf_outlook_has_vote(member, seat) &&
            !is_stalled(member, &seat->member))
            census.up_count++;
        else
            census.absent = seat;
        if (!hf_id_equal(&seat->member, &view->primary))
            census.secondary = seat;
    }
    return census;
}

void hf_outlook_advise_outage(const struct hf_member *member, struct hf_error *advice)
{
    const struct hf_replica_view *view = hf_member_view(member);
    const struct hf_group *group = view->group;
    bool lacks_quorum = hf_id_is_empty(&view->primary) && group->id != 0 &&
                        !hf_replica_hears_quorum(hf_member_replica(member));
    if (lacks_quorum && hf_group_voter_count(group) == 2 && !hf_id_is_empty(&group->tie_break))
        hf_error_set(advice,
                     "the pair cannot go on without member %s: start it or, if it is off for "
                     "good, " FORCE,
                     group->tie_break.text);
    else if (lacks_quorum)
        hf_error_set(advice,
                     "start a majority of the members or, if they are off for good, " FORCE);
    else if (hf_id_is_empty(&view->primary) && group->id != 0 &&
             group->failover == HF_FAILOVER_MANUAL)
        hf_error_set(advice, "failover is manual: start the primary, or run `holdfast failover`");
    else
        hf_error_set(advice, "see `holdfast status`");
}

static void describe_outage(struct hf_outlook *outlook, const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    hf_error_set(&outlook->survives, "nothing: the group is not serving");
    if (view->group->id == 0)
        hf_error_set(&outlook->advice,
                     "check that a majority of its members (all of them, for a new group) are "
                     "running and can reach each other");
    else if (hf_replica_hears_quorum(hf_member_replica(member)) &&
             view->group->failover != HF_FAILOVER_MANUAL)
        hf_error_set(&outlook->advice, "an election is under way");
    else
        hf_outlook_advise_outage(member, &outlook->advice);
}

static void describe_pair(struct hf_buffer *text, const struct hf_replica_view *view,
                          const struct census *census)
{
    const char *primary = view->primary.text;
    const char *secondary = census->secondary->member.text;
    if (view->group->degraded)
        hf_buffer_printf(text,
                         "no further failure: the pair is degraded, and %s alone has the newest "
                         "writes until %s has caught up",
                         primary, secondary);
    else if (census->absent != NULL)
        hf_buffer_printf(text, "no further failure: %s is down, stalled or refilling",
                         census->absent->member.text);
    else if (!hf_id_equal(&view->group->tie_break, &census->secondary->member) ||
             hf_group_is_joint(view->group) || view->changing)
        hf_buffer_printf(text, "no crash yet: the pair is handing its tie-break to %s", secondary);
    else
        hf_buffer_printf(text,
                         "a crash of the primary %s, and a clean stop of either; not a crash of "
                         "the secondary %s, which stops the pair until it is back (a witness "
                         "removes this limit)",
                         primary, secondary);
}

static void describe_majority(struct hf_buffer *text, const struct census *census,
                              unsigned spare_count)
{
    if (spare_count == 0)
        hf_buffer_printf(text, "no further failure");
    else
        hf_buffer_printf(text, "the loss of any %s",
                         hf_plural(spare_count, "member", "members").text);
    if (census->absent != NULL)
        hf_buffer_printf(text, ": only %zu of the %zu with a vote can commit", census->up_count,
                         census->count);
}

static void add_conditions(struct hf_buffer *text, const struct hf_config *config,
                           const struct hf_group *group, const struct census *census)
{
    if (group->mode == HF_MODE_ASYNC)
        hf_buffer_printf(text,
                         "; replication is async, so %s can lose the last %" PRIu64 " ms of writes",
                         census->count > 1 ? "a failover" : "a power cut", config->max_lag_ms);
    if (group->failover == HF_FAILOVER_MANUAL && census->count > 1)
        hf_buffer_printf(text, "; failover is manual, so the loss of the primary stops the group "
                               "until `holdfast failover`");
}

void hf_outlook_describe(struct hf_outlook *outlook, const struct hf_config *config,
                         const struct hf_route *route)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    struct census census = take_census(route->member);
    *outlook = (struct hf_outlook){0};
    if (!route->ready) {
        describe_outage(outlook, route->member);
        return;
    }
    size_t majority = census.count / 2 + 1;
    outlook->spare_count = (unsigned)(hf_max(census.up_count, majority) - majority);

    struct hf_buffer text = {0};
    if (census.count == 0)
        hf_buffer_printf(&text, "unknown to this member, which is still empty");
    else if (census.count == 1)
        hf_buffer_printf(&text, "a restart, but not the loss of %s, the only member with a vote",
                         view->primary.text);
    else if (census.count == 2)
        describe_pair(&text, view, &census);
    else
        describe_majority(&text, &census, outlook->spare_count);
    add_conditions(&text, config, view->group, &census);
    hf_error_set(&outlook->survives, "%.*s", (int)hf_buffer_size(&text), hf_buffer_data(&text));
    hf_buffer_free(&text);

    if (hf_member_lacks_copies(route->member))
        hf_error_set(&outlook->advice, "writes are refused, because --min-copies is 2: start or "
                                       "add a second member");
    else if (census.absent != NULL && !hf_outlook_is_up(route->member, &census.absent->member))
        hf_error_set(&outlook->advice, "member %s is down: start it, replace it or remove it",
                     census.absent->member.text);
}
