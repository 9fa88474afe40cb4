#include "server/front/courier.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/plural.h"
#include "server/storage/effects.h"

#define SUBSCRIBER_BACKLOG_LIMIT (32 * HF_MIB)
#define TOTAL_BACKLOG_LIMIT (512 * HF_MIB)

struct letter {
    struct hf_audience *audience;
    struct hf_slice channel;
    struct hf_slice text;
};

void hf_courier_free(struct hf_courier *courier)
{
    hf_buffer_free(&courier->letters);
    hf_buffer_free(&courier->push);
}

static void post(struct hf_courier *courier, bool is_private, struct hf_slice channel,
                 struct hf_slice text)
{
    hf_put_u8(&courier->letters, is_private);
    hf_put_sized(&courier->letters, channel);
    hf_put_sized(&courier->letters, text);
}

void hf_courier_announce(struct hf_courier *courier, const char *channel, struct hf_slice text)
{
    post(courier, false, hf_slice_of_text(channel), text);
    post(courier, true, hf_slice_of_text(channel), text);
}

static void post_messages(void *courier, struct hf_slice effects)
{
    for (struct hf_effect effect; effects.size > 0 && hf_effect_take(&effects, &effect);) {
        if (effect.kind == HF_EFFECT_MESSAGE)
            post(courier, true, effect.key, effect.value);
    }
}

/* NULL after the last. */
static struct hf_place *next_subscriber(const struct hf_port *port, size_t *slot)
{
    while (*slot < port->slot_count) {
        struct hf_place *place = port->slots[(*slot)++];
        if (place != NULL && place->connection.login.subscriber != NULL)
            return place;
    }
    return NULL;
}

static void close_slow(struct hf_place *place)
{
    hf_log_warning("closed connection %" PRIu64 ", a subscriber that is %zu bytes behind",
                   place->connection.login.id, hf_conveyor_unsent(&place->connection.conveyor));
    hf_place_drop(place);
}

/* Counts what is really unsent. If that is near the limit, those with more than an equal share of
 * half of it are closed. */
static void limit_total(struct hf_courier *courier)
{
    size_t total = 0;
    size_t behind_count = 0;
    struct hf_place *place;
    for (size_t slot = 0; (place = next_subscriber(courier->port, &slot)) != NULL;) {
        size_t size = hf_conveyor_unsent(&place->connection.conveyor);
        total += size;
        behind_count += size > 0;
    }
    courier->unsent_size = total;
    if (behind_count == 0 || total <= TOTAL_BACKLOG_LIMIT / 4 * 3)
        return;
    for (size_t slot = 0; (place = next_subscriber(courier->port, &slot)) != NULL;) {
        size_t size = hf_conveyor_unsent(&place->connection.conveyor);
        if (size > TOTAL_BACKLOG_LIMIT / 2 / behind_count) {
            courier->unsent_size -= size;
            close_slow(place);
        }
    }
}

static struct hf_slice encode(struct hf_courier *courier, const struct letter *letter,
                              const struct hf_subscription *subscription)
{
    bool by_pattern = subscription->name.kind == HF_BY_PATTERN;
    struct hf_reply reply =
        hf_reply_begin(subscription->subscriber->login->dialect, &courier->push);
    hf_reply_push(&reply, 3 + by_pattern);
    hf_reply_bulk(&reply, by_pattern ? HF_LITERAL("pmessage") : HF_LITERAL("message"));
    if (by_pattern)
        hf_reply_bulk(&reply, subscription->name.text);
    hf_reply_bulk(&reply, letter->channel);
    hf_reply_bulk(&reply, letter->text);
    return hf_buffer_view(reply.out);
}

static void hand_over(struct hf_courier *courier, const struct letter *letter,
                      const struct hf_subscription *subscription)
{
    struct hf_login *login = subscription->subscriber->login;
    if (login == NULL) { /* Its member would hear of the commit only with the next heartbeat. */
        (void)hf_member_gate(courier->follower.member, 0, HF_EVIDENCE_ROUND);
        return;
    }
    struct hf_place *place = HF_CONTAINER_OF(login, struct hf_place, connection.login);
    const struct hf_rights *rights =
        hf_accounts_rights(&courier->port->dispatch->executor.accounts, login->principal);
    if (login->quitting || place->finishing ||
        !hf_rights_may_hear(rights, letter->channel, letter->text))
        return;
    struct hf_conveyor *conveyor = &place->connection.conveyor;
    size_t size_before = hf_conveyor_unsent(conveyor);
    if (size_before >= SUBSCRIBER_BACKLOG_LIMIT) {
        close_slow(place);
        return;
    }
    hf_conveyor_push(conveyor, encode(courier, letter, subscription));
    hf_place_schedule(place);
    courier->unsent_size += hf_conveyor_unsent(conveyor) - size_before;
    if (courier->unsent_size > TOTAL_BACKLOG_LIMIT)
        limit_total(courier);
}

/* One step of the oldest letter's round. */
static void carry(struct hf_courier *courier)
{
    struct hf_dispatch *dispatch = courier->port->dispatch;
    struct hf_reader reader = {.rest = hf_buffer_view(&courier->letters)};
    struct letter letter;
    letter.audience = hf_take_u8(&reader) ? &dispatch->audience : &dispatch->discoverers;
    letter.channel = hf_take_sized(&reader);
    letter.text = hf_take_sized(&reader);

    if (!courier->is_on_round)
        hf_audience_begin_round(letter.audience, letter.channel);
    struct hf_subscription *subscription;
    courier->is_on_round = hf_audience_step(letter.audience, letter.channel, &subscription);
    if (subscription != NULL)
        hand_over(courier, &letter, subscription);
    if (!courier->is_on_round) {
        hf_buffer_consume(&courier->letters, hf_buffer_size(&courier->letters) - reader.rest.size);
        hf_buffer_shrink(&courier->letters, HF_MIB);
    }
}

/* A client that is closed knows that it may have missed something. */
static void skip_gap(struct hf_courier *courier)
{
    size_t count = 0;
    struct hf_place *place;
    for (size_t slot = 0; (place = next_subscriber(courier->port, &slot)) != NULL;) {
        struct hf_login *login = &place->connection.login;
        if (login->subscriber->private_count == 0)
            continue;
        hf_subscriber_free(&login->subscriber);
        login->quitting = true; /* What came before the gap is still sent. */
        hf_place_schedule(place);
        count++;
    }
    if (count > 0)
        hf_log_warning("closing %s: this member lacks the entries after %" PRIu64,
                       hf_plural(count, "subscriber", "subscribers").text, courier->follower.index);
    hf_follower_skip_all(&courier->follower);
}

/* Call when every entry that was read has been delivered. */
static void note_progress(struct hf_courier *courier)
{
    struct hf_dispatch *dispatch = courier->port->dispatch;
    if (courier->follower.index < courier->goal_index)
        return;
    dispatch->delivered_us = courier->goal_us;
    courier->goal_us = dispatch->freshness.as_of_us;
    courier->goal_index = hf_member_view(courier->follower.member)->commit_index;
    if (courier->follower.index >= courier->goal_index)
        dispatch->delivered_us = courier->goal_us;
}

bool hf_courier_deliver(struct hf_courier *courier)
{
    struct hf_follower *follower = &courier->follower;
    struct hf_budget budget = {0};
    do {
        if (hf_buffer_size(&courier->letters) > 0) {
            carry(courier);
            continue;
        }
        if (hf_audience_is_empty(&courier->port->dispatch->audience))
            hf_follower_skip_all(follower);
        note_progress(courier);
        if (!hf_follower_is_behind(follower))
            return false;
        if (!hf_follower_read(follower, post_messages, courier))
            skip_gap(courier);
    } while (hf_budget_allows(&budget, hf_member_read_clock(follower->member)));
    return true;
}
