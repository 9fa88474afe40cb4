#include "server/front/front.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "proto/frame.h"
#include "server/front/channels.h"
#include "server/front/clients.h"
#include "server/front/drain.h"
#include "server/front/lookout.h"
#include "server/front/readiness.h"
#include "server/front/status.h"
#include "server/front/thrift.h"
#include "server/front/vitals.h"

#define TIMEOUT_PRECISION_US UINT64_C(25000)
#define OVERRUN_US UINT64_C(25000) /* The time between heartbeats. */
#define SMALLEST_SHARE_US UINT64_C(250)
#define REPORT_PAUSE_US UINT64_C(10000000)

enum {
    SENDS_PER_PASS = 256, /* They come after the budget, and each is a system call. */
    RETRY_AFTER_TARGETS = 5,
};

struct hf_front {
    const struct hf_config *config;
    struct hf_member *member;
    uint64_t started_us;
    uint64_t doze_until_us;
    uint64_t doze_route_number;
    bool resumed;            /* A parked request got its outcome, which may be ready to leave. */
    unsigned passes_to_skip; /* Before our own clients are served again. */
    uint64_t report_at_us;
    bool reported_shedding;
    struct hf_port port;
    struct hf_dispatch dispatch;
    struct hf_channels channels;
    struct hf_courier courier;
    struct hf_lookout lookout;
    struct hf_readiness readiness;
    struct hf_briefing briefing;
    struct hf_arena arena;
};

/* Returns true if the client has more to do at once. */
static bool flush(struct hf_front *front, struct hf_place *place)
{
    struct hf_connection *connection = &place->connection;
    enum hf_need need = place->finishing ? HF_NEED_FINISH : hf_connection_flush(connection);
    if (connection->login.authenticated)
        hf_list_remove(&place->stranger);
    hf_thrift_settle(place);
    switch (need) {
    case HF_NEED_SOCKET: break;
    case HF_NEED_DOZE: hf_list_add(&front->port.dozing, &place->dozing); break;
    case HF_NEED_PASSES:
    case HF_NEED_ANOTHER:
        hf_place_schedule(place);
        if (connection->is_guest && connection->task.kind != 0)
            hf_place_grant_grace(place);
        break;
    case HF_NEED_FINISH: hf_place_finish(place); break;
    case HF_NEED_CLOSE:
        hf_log_warning("closed connection %" PRIu64 ", which does not read its replies",
                       connection->login.id);
        hf_place_drop(place);
        break;
    case HF_NEED_LINKS:
        hf_links_adopt(hf_member_links(front->member), connection->socket,
                       connection->peer_version);
        hf_place_vacate(place);
        hf_route_update(&front->dispatch.route);
        break;
    }
    return need == HF_NEED_ANOTHER;
}

/* Only each one's first request: a connection looks along its own pipeline when its turn comes.
 * Returns how many have input. */
static size_t fetch_ahead(struct hf_front *front)
{
    struct hf_foresight foresight;
    foresight.count = 0;
    size_t place_count = 0;
    size_t asking_count = 0;
    HF_LIST_FOR_EACH (link, &front->port.busy) {
        if (++place_count > SENDS_PER_PASS)
            break;
        struct hf_connection *connection =
            &HF_CONTAINER_OF(link, struct hf_place, busy)->connection;
        asking_count += hf_buffer_size(&connection->socket->input) > 0;
        hf_connection_foresee(connection, &foresight, 1);
        if (hf_foresight_is_full(&foresight))
            hf_foresight_fetch(&foresight, front->member);
    }
    hf_foresight_fetch(&foresight, front->member);
    return asking_count;
}

/* For those that the budget did not reach, who keep their place in line. */
static void send_ready(struct hf_front *front, size_t count_limit)
{
    HF_LIST_FOR_EACH (link, &front->port.busy) {
        struct hf_place *place = HF_CONTAINER_OF(link, struct hf_place, busy);
        if (count_limit-- == 0)
            break;
        if (!place->finishing)
            hf_connection_send_ready(&place->connection);
    }
}

/* Those served go to the back, so whoever the budget did not reach is first in the next pass.
 * All the commands run before any reply is sent: the store and the kernel each keep their caches.
 */
static bool serve_busy(struct hf_front *front)
{
    struct hf_budget *budget = &front->dispatch.budget;
    *budget = (struct hf_budget){0};
    if (front->dispatch.shedder.is_shedding)
        budget->until_us = hf_member_read_clock(front->member) + HF_SHORT_BUDGET_US;
    struct hf_list served;
    hf_list_init(&served);
    size_t asking_count = fetch_ahead(front);
    uint64_t share_us = hf_max(HF_BUDGET_US / hf_max(asking_count, 1), SMALLEST_SHARE_US);
    size_t sending = 0;
    while (!hf_list_is_empty(&front->port.busy) && sending < SENDS_PER_PASS &&
           hf_budget_allows(budget, hf_member_now_us(front->member))) {
        struct hf_place *place =
            HF_CONTAINER_OF(hf_list_pop(&front->port.busy), struct hf_place, busy);
        hf_list_add(&served, &place->busy);
        if (!place->finishing)
            hf_connection_serve(&place->connection, share_us, &front->arena);
        sending += hf_connection_will_send(&place->connection);
    }
    bool again = budget->spent || sending == SENDS_PER_PASS;
    if (sending > 0 || again)
        again |= hf_member_send_off(front->member);
    send_ready(front, SENDS_PER_PASS - sending);
    hf_shedder_end_pass(&front->dispatch.shedder, hf_member_now_us(front->member),
                        hf_list_is_empty(&front->port.busy));
    while (!hf_list_is_empty(&served))
        again |= flush(front, HF_CONTAINER_OF(hf_list_pop(&served), struct hf_place, busy));
    return again;
}

static bool was_overrun(struct hf_front *front, const struct hf_budget *budget)
{
    return budget->until_us != 0 &&
           hf_member_read_clock(front->member) >= budget->until_us + OVERRUN_US;
}

/* Two long requests with no heartbeat between them would bring about an election. So after one, a
 * whole pass runs none, and the next belongs to the other kind: forwarded, or our own clients'.
 * The forwarded ones have run by now. Returns true if another pass is due at once. */
static bool take_turns(struct hf_front *front)
{
    struct hf_channels *channels = &front->channels;
    if (!was_overrun(front, &channels->budget))
        hf_channels_serve_sidings(channels);
    bool forwarded_ran_long = was_overrun(front, &channels->budget);
    bool again = hf_channels_release(channels);
    if (forwarded_ran_long)
        front->passes_to_skip = channels->passes_to_skip = 2;
    if (front->passes_to_skip > 0) {
        front->passes_to_skip--;
        return true;
    }
    again |= serve_busy(front);
    if (!was_overrun(front, &front->dispatch.budget))
        return again;
    front->passes_to_skip = channels->passes_to_skip = 1;
    return true;
}

/* Returns when it is next due. */
static uint64_t rouse_dozing(struct hf_front *front)
{
    uint64_t now_us = hf_member_now_us(front->member);
    uint64_t route_number = front->dispatch.route.number;
    if (now_us >= front->doze_until_us || route_number != front->doze_route_number) {
        hf_port_schedule_dozing(&front->port);
        front->doze_until_us = now_us + HF_DOZE_US;
        front->doze_route_number = route_number;
    }
    return front->doze_until_us;
}

static void report_shedding(struct hf_front *front)
{
    const struct hf_dispatch *dispatch = &front->dispatch;
    uint64_t now_us = hf_member_now_us(front->member);
    if (dispatch->shedder.is_shedding == front->reported_shedding || now_us < front->report_at_us)
        return;
    front->reported_shedding = dispatch->shedder.is_shedding;
    front->report_at_us = now_us + REPORT_PAUSE_US;
    if (front->reported_shedding)
        hf_log_warning("overloaded: requests keep waiting longer than --shed-target, so the excess "
                       "is refused");
    else
        hf_log_info("no longer overloaded; %" PRIu64 " requests have been refused in all",
                    dispatch->stats.shed_count);
}

uint64_t hf_front_serve(struct hf_front *front)
{
    struct hf_route *route = &front->dispatch.route;
    uint64_t begun_us = hf_member_now_us(front->member);
    hf_route_update(route);
    if (!route->ready)
        hf_shedder_reset(&front->dispatch.shedder, begun_us);
    hf_freshness_update(&front->dispatch.freshness, route);
    hf_route_tell_tallies(route, &front->dispatch.audience);
    hf_logins_follow_accounts(&front->port);
    hf_lookout_update(&front->lookout);
    bool again = hf_courier_deliver(&front->courier);
    again |= hf_doorstep_serve(&front->port.doorstep);
    uint64_t due_us = rouse_dozing(front);
    again |= take_turns(front);
    hf_logins_start_trial(&front->port);
    hf_route_tell_tallies(route, &front->dispatch.audience); /* Of those that have just closed. */
    again |= hf_route_flush(route);
    hf_port_drop_overstayers(&front->port, hf_member_now_us(front->member));
    hf_thrift_reclaim(&front->port, hf_member_now_us(front->member));
    report_shedding(front);

    due_us = hf_min(due_us, hf_executor_sweep(&front->dispatch.executor));
    due_us = hf_min(due_us, hf_executor_tend(&front->dispatch.executor));
    due_us = hf_min(due_us, hf_executor_resume(&front->dispatch.executor));
    again |= front->resumed;
    front->resumed = false;
    if (!hf_list_is_empty(&front->port.busy) || !hf_list_is_empty(&front->port.timed) ||
        front->channels.sidings.count > 0)
        due_us = hf_min(due_us, hf_member_now_us(front->member) + TIMEOUT_PRECISION_US);
    front->dispatch.unheard_us = again ? begun_us : hf_max(due_us, begun_us);
    return again ? 0 : due_us;
}

const struct hf_readiness *hf_front_readiness(struct hf_front *front)
{
    hf_readiness_update(&front->readiness, &front->dispatch.route, &front->dispatch.freshness);
    return &front->readiness;
}

void hf_front_take_vitals(struct hf_front *front, struct hf_vitals *vitals)
{
    hf_vitals_take(vitals, &front->port, &front->briefing);
}

static void on_resumed(void *context, struct hf_tag tag, const struct hf_outcome *outcome)
{
    struct hf_front *front = context;
    front->resumed = true;
    if (tag.boot_id != 0) {
        hf_channels_on_resumed(&front->channels, tag, outcome);
        return;
    }
    struct hf_place *place = hf_port_find(&front->port, tag.connection);
    HF_ASSERT(place != NULL); /* Closing a connection withdraws its request. */
    hf_conveyor_on_resumed(&place->connection.conveyor, outcome);
    hf_place_schedule(place);
}

static enum hf_verdict on_forwarded(struct hf_channels *channels, struct hf_link *link,
                                    const Hf__Envelope *envelope, struct hf_slice attachment)
{
    switch (envelope->content_case) {
    case HF__ENVELOPE__CONTENT_FORWARD:
        return hf_channels_on_forward(channels, link, envelope->forward, attachment);
    case HF__ENVELOPE__CONTENT_CHANNEL_OPEN:
        hf_channels_on_open(channels, link, envelope->channel_open);
        return HF_VERDICT_TAKEN;
    case HF__ENVELOPE__CONTENT_WITHDRAWAL:
        return hf_channels_on_withdrawal(channels, link, envelope->withdrawal);
    case HF__ENVELOPE__CONTENT_UNWATCH:
        return hf_channels_on_unwatch(channels, link, envelope->unwatch);
    case HF__ENVELOPE__CONTENT_TALLIES:
        return hf_channels_on_tallies(channels, link, envelope->tallies, attachment);
    case HF__ENVELOPE__CONTENT_PROBE:
        hf_channels_on_probe(channels, link, envelope->probe);
        return HF_VERDICT_TAKEN;
    default: return HF_VERDICT_MALFORMED;
    }
}

static enum hf_verdict on_answers(struct hf_front *front, uint64_t channel, struct hf_slice parcel)
{
    for (struct hf_answer answer; hf_parcel_take_answer(&parcel, &answer);) {
        struct hf_place *place = hf_port_find(&front->port, answer.connection);
        if (place == NULL)
            continue;
        hf_conveyor_on_answer(&place->connection.conveyor, channel, &answer);
        hf_place_schedule(place);
    }
    return parcel.size == 0 ? HF_VERDICT_TAKEN : HF_VERDICT_MALFORMED;
}

static enum hf_verdict on_forward_message(void *context, struct hf_link *link,
                                          const Hf__Envelope *envelope, struct hf_slice attachment)
{
    struct hf_front *front = context;
    if (envelope->content_case == HF__ENVELOPE__CONTENT_PROBE && envelope->probe->wants_briefing)
        hf_briefing_send(link, front->config, &front->dispatch);
    if (hf_link_name(link)->direction == HF_ACCEPTED)
        return on_forwarded(&front->channels, link, envelope, attachment);
    switch (envelope->content_case) {
    case HF__ENVELOPE__CONTENT_ANSWERS:
        return on_answers(front, envelope->answers->channel, attachment);
    case HF__ENVELOPE__CONTENT_CHANNEL_READY:
        hf_route_on_ready(&front->dispatch.route, envelope->channel_ready);
        return HF_VERDICT_TAKEN;
    case HF__ENVELOPE__CONTENT_BRIEFING:
        if (link == front->dispatch.route.link)
            hf_briefing_hear(&front->briefing, &front->dispatch.route,
                             hf_slice_of_field(envelope->briefing));
        return HF_VERDICT_TAKEN;
    case HF__ENVELOPE__CONTENT_PROBE_ANSWER:
        hf_freshness_on_answer(&front->dispatch.freshness, envelope->probe_answer);
        return HF_VERDICT_TAKEN;
    default: return HF_VERDICT_MALFORMED;
    }
}

static void on_forward_change(void *context, struct hf_link *link)
{
    struct hf_front *front = context;
    if (hf_link_name(link)->direction == HF_ACCEPTED)
        hf_channels_on_link_change(&front->channels, link);
    else
        hf_route_on_link_change(&front->dispatch.route, link);
}

static void on_receipt(void *context, const struct hf_payload *payload,
                       const struct hf_entry *entry)
{
    const struct hf_front *front = context;
    struct hf_place *place = hf_port_find(&front->port, payload->tag.connection);
    if (place != NULL)
        hf_conveyor_on_receipt(&place->connection.conveyor, payload, entry);
}

static void on_copy_installed(void *context)
{
    struct hf_front *front = context;
    hf_port_schedule_dozing(&front->port);
    HF_LIST_FOR_EACH (link, &front->port.busy)
        hf_conveyor_on_copy_installed(
            &HF_CONTAINER_OF(link, struct hf_place, busy)->connection.conveyor);
}

static void describe(void *context, struct hf_standing *standing)
{
    const struct hf_front *front = context;
    hf_status_standing(standing, front->config, front->member);
    standing->uptime_ms = (hf_member_now_us(front->member) - front->started_us) / HF_US_PER_MS;
    standing->is_shedding = front->dispatch.shedder.is_shedding;
    standing->tls = front->config->tls;
    standing->wait_us = front->dispatch.shedder.wait_us;
    standing->client_memory = front->dispatch.client_memory;
    standing->client_count = front->port.client_count;
    standing->waiting_count = front->dispatch.waiting_count;
}

static struct hf_txn *glance(void *context)
{
    const struct hf_front *front = context;
    return hf_member_is_sound(front->member) ? hf_begin_txn(front->member) : NULL;
}

/* The log forgets the epochs of what it has released. Only async mode can have lost such an entry.
 */
static bool has_entry(void *context, struct hf_position position)
{
    const struct hf_member *member = ((const struct hf_front *)context)->member;
    const struct hf_replica_view *view = hf_member_view(member);
    if (position.index == 0 || position.epoch == view->epoch)
        return true;
    uint64_t epoch = hf_replica_epoch_at(hf_member_replica(member), position.index);
    bool is_released = epoch == 0 && position.index <= view->last.index;
    return is_released ? view->group->mode == HF_MODE_SYNC : epoch == position.epoch;
}

void hf_front_attach(struct hf_front *front, struct hf_member *member)
{
    front->member = member;
    front->dispatch.route.member = member;
    front->channels.executor = &front->dispatch.executor;
    front->channels.turns = &front->dispatch.turns;
    front->channels.overdue = &front->dispatch.overdue;
    front->courier = (struct hf_courier){.port = &front->port, .follower.member = member};
    front->lookout.courier = &front->courier;
    front->dispatch.roll.group = front->config->group_name.text;
    front->dispatch.roll.own_id = front->config->id.text;
    hf_executor_init(&front->dispatch.executor, member,
                     (struct hf_host){.password = &front->config->password,
                                      .is_open = front->config->open_to_clients,
                                      .default_principal = hf_default_principal(front->config),
                                      .value_limit = front->config->value_limit,
                                      .data_limit = front->config->data_limit,
                                      .client_limit = front->port.client_limit,
                                      .run_limit_ms = front->config->run_limit_ms,
                                      .script_memory_limit = front->config->script_memory_limit,
                                      .stats = &front->dispatch.stats,
                                      .slowlog = &front->dispatch.slowlog,
                                      .audience = &front->dispatch.audience,
                                      .discoverers = &front->dispatch.discoverers,
                                      .roll = &front->dispatch.roll,
                                      .clients = hf_clients_of(&front->port),
                                      .describe = describe,
                                      .has_entry = has_entry,
                                      .glance = glance,
                                      .context = front},
                     (struct hf_resumption){on_resumed, front});
    hf_member_observe(member, (struct hf_observer){on_forward_message, on_forward_change,
                                                   on_receipt, on_copy_installed, front});
}

enum hf_status hf_front_open(uv_loop_t *loop, const struct hf_config *config,
                             struct hf_front **opened, struct hf_error *err)
{
    struct hf_front *front = hf_alloc(sizeof(*front));
    *opened = front;
    front->config = config;
    front->started_us = hf_clock_us();
    hf_audience_init(&front->dispatch.audience, true);
    hf_audience_init(&front->dispatch.discoverers, false);
    uint32_t retry_after_ms = (uint32_t)(RETRY_AFTER_TARGETS * config->shed_target_ms);
    hf_shedder_init(&front->dispatch.shedder, config->sheds, config->shed_target_ms * HF_US_PER_MS);
    hf_refusal_init(&front->dispatch.overloaded, retry_after_ms, "overloaded");
    hf_refusal_init(&front->dispatch.overdue, retry_after_ms,
                    "its deadline passed before its turn");
    front->dispatch.unheard_us = UINT64_MAX;
    front->dispatch.keeps_timings = config->http.text[0] != '\0';
    front->dispatch.slowlog.threshold_us = config->slow_request_ms * HF_US_PER_MS;
    front->dispatch.slowlog.name_client = hf_clients_name;
    front->dispatch.slowlog.context = &front->port;
    return hf_port_open(&front->port, loop, config, &front->dispatch, err);
}

size_t hf_front_drain(struct hf_front *front, uint64_t since_us)
{
    return hf_drain(&front->port, since_us, hf_member_now_us(front->member));
}

void hf_front_review_secrets(struct hf_front *front)
{
    hf_port_review_secrets(&front->port);
}

void hf_front_stop(struct hf_front *front)
{
    hf_port_close(&front->port);
}

void hf_front_free(struct hf_front *front)
{
    hf_channels_free(&front->channels);
    hf_route_free(&front->dispatch.route);
    hf_courier_free(&front->courier);
    hf_audience_free(&front->dispatch.audience);
    hf_audience_free(&front->dispatch.discoverers);
    if (front->member != NULL)
        hf_executor_free(&front->dispatch.executor);
    hf_refusal_free(&front->dispatch.overloaded);
    hf_refusal_free(&front->dispatch.overdue);
    hf_arena_free(&front->dispatch.arena);
    hf_arena_free(&front->arena);
    free(front);
}
