#include "server/front/lookout.h"

#include <stdio.h>

#include "server/front/outlook.h"

static struct hf_roll_line line_of(const struct hf_member *member, const struct hf_seat *seat)
{
    const struct hf_address *address = hf_member_address(member, &seat->member);
    struct hf_roll_line line = {
        .address = address != NULL ? *address : seat->address,
        .is_up = hf_outlook_is_up(member, &seat->member),
        .is_witness = seat->kind == HF_SEAT_WITNESS,
        .votes = seat->tenure != HF_TENURE_VOTELESS,
    };
    memcpy(line.id, seat->member.text, sizeof(line.id));
    return line;
}

/* A primary counts from when it can be sent requests, until this member loses it. */
static void follow_primary(struct hf_roll *roll, const struct hf_route *route)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    const struct hf_address *address = hf_member_address(route->member, &route->primary);
    if (route->ready && address != NULL) {
        memcpy(roll->primary.id, route->primary.text, sizeof(roll->primary.id));
        roll->primary.address = *address;
        roll->epoch = route->epoch;
    }
    roll->primary.is_up = !hf_id_is_empty(&view->primary) &&
                          strcmp(roll->primary.id, view->primary.text) == 0 &&
                          hf_outlook_is_up(route->member, &view->primary);
}

static void call_roll(struct hf_roll *roll, const struct hf_route *route)
{
    const struct hf_group *group = hf_member_group(route->member);
    follow_primary(roll, route);
    roll->has_quorum = hf_replica_hears_quorum(hf_member_replica(route->member));
    roll->count = 0;
    for (size_t i = 0; i < group->seat_count && roll->count < HF_MEMBER_LIMIT; i++) {
        if (group->seats[i].tenure != HF_TENURE_LEAVING)
            roll->members[roll->count++] = line_of(route->member, &group->seats[i]);
    }
}

HF_PRINTF(3, 4)
static void announce(struct hf_courier *courier, const char *channel, const char *format, ...)
{
    struct hf_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    hf_courier_announce(courier, channel, hf_buffer_view(&text));
    hf_buffer_free(&text);
}

static void announce_member(struct hf_courier *courier, const char *channel, const char *role,
                            const char *name, const struct hf_roll_line *line)
{
    const struct hf_roll *roll = &courier->port->dispatch->roll;
    announce(courier, channel, "%s %s %s %s @ %s %s %s", role, name, line->address.host,
             line->address.port, roll->group, roll->primary.address.host,
             roll->primary.address.port);
}

/* NULL unless it was listed, at that address. */
static const struct hf_roll_line *find(const struct hf_roll *roll, const struct hf_roll_line *line)
{
    for (size_t i = 0; i < roll->count; i++) {
        if (strcmp(roll->members[i].id, line->id) == 0 &&
            hf_address_equal(&roll->members[i].address, &line->address))
            return &roll->members[i];
    }
    return NULL;
}

/* As in Redis, a new primary's replicas are all announced afresh. */
static void announce_members(struct hf_courier *courier, const struct hf_roll *old, bool switched)
{
    const struct hf_roll *roll = &courier->port->dispatch->roll;
    for (const struct hf_roll_line *line = roll->members; line < roll->members + roll->count;
         line++) {
        const struct hf_roll_line *before = find(old, line);
        if (before == NULL && strcmp(line->id, roll->own_id) != 0)
            announce_member(courier, "+sentinel", "sentinel",
                            hf_run_id_of(roll->group, line->id).text, line);
        if (!hf_roll_is_replica(roll, line))
            continue;
        bool is_new = before == NULL || switched;
        if (is_new)
            announce_member(courier, "+slave", "slave", line->address.text, line);
        if (line->is_up != (is_new || before->is_up))
            announce_member(courier, line->is_up ? "-sdown" : "+sdown", "slave", line->address.text,
                            line);
    }
}

static void announce_changes(struct hf_courier *courier, const struct hf_roll *old)
{
    const struct hf_roll *roll = &courier->port->dispatch->roll;
    const struct hf_address *from = &old->primary.address;
    const struct hf_address *to = &roll->primary.address;
    if (roll->primary.id[0] == '\0')
        return;
    bool switched = !hf_address_equal(from, to);
    if (old->primary.id[0] == '\0')
        from = to; /* A client that came before the first primary may know of an earlier one. */
    if (switched)
        announce(courier, "+switch-master", "%s %s %s %s %s", roll->group, from->host, from->port,
                 to->host, to->port);
    else if (roll->primary.is_up != old->primary.is_up)
        announce(courier, roll->primary.is_up ? "-sdown" : "+sdown", "master %s %s %s", roll->group,
                 to->host, to->port);
    announce_members(courier, old, switched);
}

void hf_lookout_update(struct hf_lookout *lookout)
{
    struct hf_dispatch *dispatch = lookout->courier->port->dispatch;
    const struct hf_route *route = &dispatch->route;
    uint64_t now_us = hf_member_now_us(route->member);
    bool is_first = lookout->looked_us == 0;
    if (!is_first && lookout->route_number == route->number && lookout->was_ready == route->ready &&
        now_us - lookout->looked_us < HF_HEARTBEAT_US)
        return;
    *lookout = (struct hf_lookout){lookout->courier, route->number, route->ready, now_us};

    struct hf_roll old = dispatch->roll;
    call_roll(&dispatch->roll, route);
    if (is_first || old.primary.is_up)
        dispatch->had_primary_us = now_us;
    announce_changes(lookout->courier, &old);
}
