#include "client/link.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define OUTPUT_LIMIT (256 * HF_KIB) /* No request is added past it. */

enum {
    WINDOW = 1024 /* Requests without an answer. */
};

static struct hf_trip *first_of(const struct hf_list *trips)
{
    return hf_list_is_empty(trips) ? NULL : HF_CONTAINER_OF(trips->next, struct hf_trip, place);
}

static void give_back(struct hf_link *link, struct hf_trip *trip)
{
    hf_list_remove(&trip->place);
    trip->link = NULL;
    hf_list_add(&link->owner->returned, &trip->place);
}

static void close_link(struct hf_link *link)
{
    if (link->is_closed)
        return;
    link->is_closed = true;
    hf_dialler_close(&link->dialler);
    hf_uplink_close(&link->uplink);
}

static void fail(struct hf_link *link, struct hf_mishap mishap)
{
    const struct hf_uplink *uplink = &link->uplink;
    struct hf_trip *trip;
    while ((trip = first_of(&link->sent)) != NULL || (trip = first_of(&link->unsent)) != NULL) {
        mishap.delivered = trip->request_id != 0 && trip->request_ends <= uplink->sent &&
                           !uplink->has_refused_rest;
        hf_errand_failed(&trip->errand, mishap);
        give_back(link, trip);
    }
    close_link(link);
    link->owner->wake(link->owner);
}

static void break_off(struct hf_link *link, enum hf_status status, const struct hf_error *err)
{
    fail(link, (struct hf_mishap){.status = status, .err = err, .was_stale = link->has_rested});
}

bool hf_link_is_idle(const struct hf_link *link)
{
    return hf_list_is_empty(&link->unsent) && link->uplink.stage == HF_UPLINK_READY &&
           link->uplink.answered_id == link->uplink.last_id;
}

static void deliver(struct hf_link *link, const struct hf_answer *answer)
{
    struct hf_link_owner *owner = link->owner;
    struct hf_trip *trip = first_of(&link->sent);
    bool is_wanted = trip != NULL && trip->request_id == answer->response->id;
    if (is_wanted && hf_errand_answered(&trip->errand, answer, &owner->arena))
        give_back(link, trip);
    hf_arena_reset(&owner->arena);
    owner->wake(owner);
}

/* Returns whether anything arrived. */
static bool receive(struct hf_link *link)
{
    struct hf_uplink *uplink = &link->uplink;
    struct hf_error err;
    size_t had = hf_buffer_size(&uplink->input);
    enum hf_status status = hf_tcp_receive(&uplink->tcp, &uplink->input, false, &err);
    bool arrived = hf_buffer_size(&uplink->input) > had;
    if (arrived)
        link->moved_us = uplink->heard_us = hf_clock_us();

    struct hf_answer answer;
    while (status == HF_OK &&
           (status = hf_uplink_take(uplink, &link->owner->arena, &answer, &err)) == HF_OK)
        deliver(link, &answer);
    hf_arena_reset(&link->owner->arena);
    if (status != HF_NOT_FOUND)
        break_off(link, status, &err);
    return arrived;
}

static bool can_put(const struct hf_link *link)
{
    const struct hf_uplink *uplink = &link->uplink;
    return !hf_list_is_empty(&link->unsent) && uplink->stage == HF_UPLINK_READY &&
           uplink->last_id - uplink->answered_id < WINDOW &&
           hf_buffer_size(&uplink->output) < OUTPUT_LIMIT;
}

static void put_requests(struct hf_link *link)
{
    struct hf_uplink *uplink = &link->uplink;
    while (can_put(link)) {
        struct hf_trip *trip = HF_CONTAINER_OF(hf_list_pop(&link->unsent), struct hf_trip, place);
        hf_errand_put(&trip->errand, uplink, hf_clock_us());
        trip->request_id = uplink->last_id;
        trip->request_ends = uplink->sent + hf_buffer_size(&uplink->output);
        hf_list_add(&link->sent, &trip->place);
    }
}

void hf_link_flush(struct hf_link *link)
{
    struct hf_uplink *uplink = &link->uplink;
    if (uplink->stage == HF_UPLINK_CLOSED)
        return;
    put_requests(link);
    uint64_t sent_before = uplink->sent;
    struct hf_error err;
    if (hf_uplink_has_output(uplink) &&
        hf_tcp_send(&uplink->tcp, &uplink->output, &uplink->sent, &err) != HF_OK) {
        while (receive(link) && !link->is_closed) /* Answers, or the reason, may have come first. */
            continue;
        if (!link->is_closed)
            break_off(link, HF_UNAVAILABLE, &err);
        return;
    }
    /* The kernel of a frozen member takes bytes too, so only the oldest request's count. */
    const struct hf_trip *oldest = first_of(&link->sent);
    if (uplink->sent > sent_before && oldest != NULL && sent_before < oldest->request_ends &&
        oldest->request_id == uplink->answered_id + 1)
        link->moved_us = hf_clock_us();
    hf_uplink_trim(uplink);
    hf_dialler_watch(&link->dialler, hf_uplink_has_output(uplink) || can_put(link));
}

static void on_ready(void *owner)
{
    struct hf_link *link = owner;
    receive(link);
    hf_link_flush(link);
}

static void on_connected(void *owner, int fd)
{
    struct hf_link *link = owner;
    link->moved_us = hf_clock_us();
    struct hf_client *client = link->owner->client;
    struct hf_address address = hf_roster_address(&client->roster, link->member);
    struct hf_tcp tcp = {.fd = fd, .tls = hf_tls_stream_dial(client->tls, address.host)};
    hf_uplink_open(&link->uplink, tcp, link->member, &client->settings.credentials);
    hf_link_flush(link);
}

static void on_failed(void *owner, const struct hf_error *err)
{
    break_off(owner, HF_UNAVAILABLE, err);
}

void hf_link_add(struct hf_link *link, struct hf_trip *trip)
{
    if (hf_link_is_idle(link)) {
        link->moved_us = hf_clock_us();
        link->has_rested = true;
    }
    trip->link = link;
    trip->request_id = 0;
    hf_list_add(&link->unsent, &trip->place);
}

struct hf_link *hf_link_open(struct hf_link_owner *owner, struct hf_trip *trip, bool is_shared)
{
    static const struct hf_dialler_events events = {on_connected, on_failed, on_ready};
    struct hf_link *link = hf_alloc(sizeof(*link));
    *link = (struct hf_link){
        .member = trip->errand.member,
        .is_shared = is_shared,
        .owner = owner,
        .dialler = {.loop = owner->loop, .events = &events, .owner = link},
        .moved_us = hf_clock_us(),
    };
    hf_list_init(&link->place);
    hf_list_init(&link->unsent);
    hf_list_init(&link->sent);
    hf_link_add(link, trip);

    struct hf_address address = hf_roster_address(&owner->client->roster, link->member);
    struct hf_error err;
    if (hf_dialler_start(&link->dialler, &address, &err) != HF_OK)
        on_failed(link, &err);
    return link;
}

void hf_link_free(struct hf_link *link)
{
    HF_ASSERT(hf_list_is_empty(&link->unsent) && hf_list_is_empty(&link->sent));
    close_link(link);
    hf_list_remove(&link->place);
    free(link);
}

bool hf_link_serves(const struct hf_link *link, struct hf_member member, uint64_t now_us)
{
    return link->member.id == member.id &&
           (!hf_link_is_idle(link) || hf_uplink_is_fit(&link->uplink, member, now_us));
}

bool hf_link_withdraw(struct hf_link *link, struct hf_trip *trip)
{
    hf_list_remove(&trip->place);
    trip->link = NULL;
    if (!link->is_shared) { /* Closing it withdraws a request that waits. */
        close_link(link);
        link->owner->wake(link->owner);
    }
    return trip->request_id != 0;
}

static uint64_t allowed_silence_us(const struct hf_link *link)
{
    const struct hf_trip *trip = first_of(&link->sent);
    if (trip != NULL && trip->request_ends <= link->uplink.sent)
        return hf_errand_answer_silence_us(&trip->errand);
    if (trip != NULL || (trip = first_of(&link->unsent)) != NULL)
        return trip->errand.silence_us;
    return link->owner->client->settings.silence_ms * HF_US_PER_MS;
}

void hf_link_check(struct hf_link *link, uint64_t now_us)
{
    if (link->is_closed || hf_link_is_idle(link) ||
        now_us < link->moved_us + allowed_silence_us(link))
        return;
    /* Timers run before sockets are polled, so after a stall the answer may be waiting. */
    uint64_t moved_us = link->moved_us;
    if (link->uplink.stage != HF_UPLINK_CLOSED)
        on_ready(link);
    else if (hf_dialler_hurry(&link->dialler))
        link->moved_us = now_us;
    if (link->is_closed || link->moved_us != moved_us)
        return;

    /* Its calls may all have timed out, and left no trip to report it. */
    hf_roster_failed(&link->owner->client->roster, link->member, moved_us, now_us);
    struct hf_error err;
    fail(link, (struct hf_mishap){.status = hf_tcp_silent(now_us - moved_us, &err), .err = &err});
}
