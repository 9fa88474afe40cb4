/* Where this member's clients' requests go: to its own executor, or over a channel to the primary.
 *
 * A new route begins whenever the primary, the epoch or the link changes. It is ready once its
 * fence is known: a committed entry that nothing sent on an earlier route can come after. When our
 * own log has reached the fence, it shows exactly which of the earlier writes took effect.
 * Threads: the loop's. */
#pragma once

#include "server/commands/audience.h"
#include "server/front/request.h"
#include "server/member/member.h"

struct hf_route {
    struct hf_member *member;
    uint64_t number; /* Also the channel's. */
    uint64_t epoch;
    struct hf_id primary;             /* Empty if it leads nowhere. */
    struct hf_link *link;             /* NULL unless the primary is another member. */
    const struct hf_address *address; /* Of that member. */
    bool ready;
    struct hf_position fence;
    bool takes_deadlines;
    bool takes_principals;
    bool has_told_tallies;
    struct hf_buffer parcel; /* Requests that have yet to be given to the link. */
};

void hf_route_free(struct hf_route *route);

/* Follows the member's view. Call before each use. */
void hf_route_update(struct hf_route *route);

void hf_route_on_link_change(struct hf_route *route, const struct hf_link *link);
void hf_route_on_ready(struct hf_route *route, const Hf__ChannelReady *ready);

bool hf_route_has_reached_fence(const struct hf_route *route);

/* For a ready route with a link. `words` are the request's, from hf_words_put(). */
bool hf_route_has_room(const struct hf_route *route);
void hf_route_forward(struct hf_route *route, struct hf_tag tag, const struct hf_request *request,
                      struct hf_slice words);
void hf_route_withdraw(struct hf_route *route, uint64_t connection);
void hf_route_unwatch(struct hf_route *route, uint64_t connection, uint64_t round);

/* Takes the audience's news, and sends them at once to a primary that is another member. A new
 * route is told of every subscription. */
void hf_route_tell_tallies(struct hf_route *route, struct hf_audience *audience);

/* Sends what was forwarded. Returns true if that made room where there was none. */
bool hf_route_flush(struct hf_route *route);
