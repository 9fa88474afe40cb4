#include "server/front/route.h"

#include "server/front/parcel.h"

#define BACKLOG_LIMIT HF_MIB
#define TALLIES_SIZE (32 * HF_KIB) /* The primary takes in one message of them at a time. */

void hf_route_free(struct hf_route *route)
{
    hf_buffer_free(&route->parcel);
}

static void send_parcel(struct hf_route *route)
{
    if (hf_buffer_size(&route->parcel) == 0)
        return;
    Hf__Forward forward = HF__FORWARD__INIT;
    forward.channel = route->number;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_FORWARD;
    envelope.forward = &forward;
    hf_parcel_send(&route->parcel, route->link, &envelope);
}

static void send_in_order(struct hf_route *route, const Hf__Envelope *envelope,
                          struct hf_slice attachment)
{
    send_parcel(route);
    hf_link_send(route->link, envelope, attachment);
}

static void open_channel(struct hf_route *route)
{
    Hf__ChannelOpen open = HF__CHANNEL_OPEN__INIT;
    open.channel = route->number;
    open.epoch = route->epoch;
    open.boot_id = hf_member_boot_id(route->member);
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_CHANNEL_OPEN;
    envelope.channel_open = &open;
    hf_link_send(route->link, &envelope, (struct hf_slice){0});
}

static void begin(struct hf_route *route)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    hf_route_free(route);
    *route = (struct hf_route){
        .member = route->member,
        .number = route->number + 1,
        .epoch = view->epoch,
        .primary = view->primary,
    };
    struct hf_links *links = hf_member_links(route->member);
    size_t peer;
    if (hf_links_find(links, &view->primary, &peer)) {
        route->link = hf_links_get(links, peer, HF_LANE_FORWARD, HF_DIALLED);
        route->address = hf_links_address(links, peer);
        open_channel(route);
    }
}

/* Peers come and go: the primary may have no links yet, or have left its number to another. */
static bool has_wrong_link(const struct hf_route *route)
{
    size_t peer;
    if (route->link != NULL)
        return !hf_id_equal(hf_link_name(route->link)->id, &route->primary);
    return !route->ready && hf_links_find(hf_member_links(route->member), &route->primary, &peer);
}

void hf_route_update(struct hf_route *route)
{
    const struct hf_replica_view *view = hf_member_view(route->member);
    if (view->epoch != route->epoch || !hf_id_equal(&view->primary, &route->primary) ||
        has_wrong_link(route))
        begin(route);
    if (view->serving && !route->ready) {
        route->ready = true;
        route->fence = (struct hf_position){view->epoch, view->commit_index};
    }
}

void hf_route_on_link_change(struct hf_route *route, const struct hf_link *link)
{
    if (link == route->link)
        begin(route);
}

void hf_route_on_ready(struct hf_route *route, const Hf__ChannelReady *ready)
{
    if (route->link == NULL || ready->channel != route->number)
        return;
    route->ready = true;
    route->fence = (struct hf_position){ready->fence_epoch, ready->fence_index};
    route->takes_deadlines = ready->takes_deadlines;
    route->takes_principals = ready->takes_principals;
}

bool hf_route_has_reached_fence(const struct hf_route *route)
{
    const struct hf_replica *replica = hf_member_replica(route->member);
    return route->ready && (hf_replica_view(replica)->commit_index >= route->fence.index ||
                            hf_replica_epoch_at(replica, route->fence.index) == route->fence.epoch);
}

bool hf_route_has_room(const struct hf_route *route)
{
    return hf_link_backlog(route->link) < BACKLOG_LIMIT;
}

void hf_route_forward(struct hf_route *route, struct hf_tag tag, const struct hf_request *request,
                      struct hf_slice words)
{
    hf_parcel_put_request(&route->parcel, tag, request, words);
    if (hf_buffer_size(&route->parcel) >= HF_PARCEL_SIZE)
        send_parcel(route);
}

void hf_route_withdraw(struct hf_route *route, uint64_t connection)
{
    Hf__Withdrawal withdrawal = HF__WITHDRAWAL__INIT;
    withdrawal.channel = route->number;
    withdrawal.connection = connection;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_WITHDRAWAL;
    envelope.withdrawal = &withdrawal;
    send_in_order(route, &envelope, (struct hf_slice){0});
}

void hf_route_unwatch(struct hf_route *route, uint64_t connection, uint64_t round)
{
    Hf__Unwatch unwatch = HF__UNWATCH__INIT;
    unwatch.channel = route->number;
    unwatch.connection = connection;
    unwatch.round = round;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_UNWATCH;
    envelope.unwatch = &unwatch;
    send_in_order(route, &envelope, (struct hf_slice){0});
}

static void send_tallies(struct hf_route *route, struct hf_slice news)
{
    Hf__Tallies tallies = HF__TALLIES__INIT;
    tallies.channel = route->number;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_TALLIES;
    envelope.tallies = &tallies;
    struct hf_reader reader = {.rest = news};
    for (struct hf_tally tally; hf_tally_take(&reader, &tally);) {
        size_t size = news.size - reader.rest.size;
        if (size >= TALLIES_SIZE || reader.rest.size == 0) {
            send_in_order(route, &envelope, hf_slice_of(news.data, size));
            news = reader.rest;
        }
    }
    hf_link_flush(route->link);
}

void hf_route_tell_tallies(struct hf_route *route, struct hf_audience *audience)
{
    if (route->link != NULL && hf_link_is_up(route->link) && !route->has_told_tallies) {
        route->has_told_tallies = true;
        hf_audience_retell(audience);
    }
    if (hf_buffer_size(&audience->news) == 0)
        return;
    if (route->has_told_tallies)
        send_tallies(route, hf_buffer_view(&audience->news));
    hf_buffer_clear(&audience->news);
    hf_buffer_shrink(&audience->news, TALLIES_SIZE);
}

bool hf_route_flush(struct hf_route *route)
{
    if (route->link == NULL)
        return false;
    send_parcel(route);
    bool had_room = hf_route_has_room(route);
    hf_link_flush(route->link);
    return !had_room && hf_route_has_room(route);
}
