#include "server/front/readiness.h"

#include "server/front/outlook.h"

#define LAG_LIMIT_US UINT64_C(5000000)
/* Requests are held through an election, and every member meets it at once: a balancer that
 * dropped them for it would turn a pause into an outage. */
#define GRACE_US UINT64_C(2000000)

/* Stopping another member meanwhile might cost the group its majority. */
static bool has_yet_to_count(const struct hf_member *member)
{
    const struct hf_replica_view *view = hf_member_view(member);
    const struct hf_seat *seat = hf_group_find(view->group, hf_member_id(member));
    if (seat != NULL && seat->kind == HF_SEAT_NON_VOTING)
        return false;
    return seat == NULL || !hf_outlook_has_vote(member, seat) ||
           (view->group->degraded && view->role != HF_ROLE_PRIMARY);
}

static const char *find_obstacle(const struct hf_readiness *readiness, const struct hf_route *route)
{
    const struct hf_member *member = route->member;
    if (hf_member_view(member)->stopping || hf_member_failure(member) != NULL)
        return "stopping";
    bool is_in_step =
        readiness->in_step_us != 0 && hf_member_now_us(member) - readiness->in_step_us <= GRACE_US;
    if (is_in_step && !has_yet_to_count(member))
        return NULL;
    return route->ready ? "catching up" : "no primary";
}

void hf_readiness_update(struct hf_readiness *readiness, const struct hf_route *route,
                         const struct hf_freshness *freshness)
{
    uint64_t now_us = hf_member_now_us(route->member);
    if (hf_member_view(route->member)->serving ||
        (route->ready && hf_freshness_is_within(freshness, now_us, LAG_LIMIT_US)))
        readiness->in_step_us = now_us;
    readiness->obstacle = find_obstacle(readiness, route);
    readiness->is_primary = readiness->obstacle == NULL && hf_member_can_read(route->member);
}
