/* SUBSCRIBE and its kin, which run on the member that the client is connected to. */
#include "server/commands/audience.h"
#include "server/commands/call.h"
#include "server/commands/sentinel.h"
#include "server/commands/table.h"
#include "server/commands/users/permits.h"

enum {
    STRANGER_SUBSCRIPTION_LIMIT = 32,
    STRANGER_PATTERN_LIMIT = 64, /* Each is tried on all of Sentinel's channels. */
};

static struct hf_interest_name name_at(const struct hf_call *call, enum hf_interest_kind kind,
                                       size_t at)
{
    return (struct hf_interest_name){kind, hf_word(call, at)};
}

/* Whatever is subscribed to before a login stays deaf to applications, even after one. */
static struct hf_audience *audience_for(const struct hf_call *call, struct hf_interest_name name)
{
    bool is_public = !call->login->authenticated ||
                     (name.kind == HF_BY_CHANNEL && hf_is_sentinel_channel(name.text));
    return is_public ? call->host->discoverers : call->host->audience;
}

static bool check_sizes(struct hf_call *call, enum hf_interest_kind kind)
{
    for (size_t at = 1; at < call->words.count; at++) {
        if (kind == HF_BY_PATTERN ? !hf_check_pattern_size(call->reply, hf_word(call, at))
                                  : !hf_check_channel_size(call->reply, hf_word(call, at)))
            return false;
    }
    return true;
}

/* One pattern that fits is enough, since clients ask for a few that no Sentinel uses. With none it
 * is an application that lacks its password, and would wait in vain. */
static bool is_discovery(const struct hf_call *call, enum hf_interest_kind kind)
{
    for (size_t at = 1; at < call->words.count; at++) {
        if (kind == HF_BY_CHANNEL && !hf_is_sentinel_channel(hf_word(call, at)))
            return false;
        if (kind == HF_BY_PATTERN && hf_matches_sentinel_channel(hf_word(call, at)))
            return true;
    }
    return kind == HF_BY_CHANNEL;
}

static bool is_modest(const struct hf_call *call)
{
    for (size_t at = 1; at < call->words.count; at++) {
        if (hf_word(call, at).size > STRANGER_PATTERN_LIMIT)
            return false;
    }
    return hf_subscriber_count(call->login->subscriber) + call->words.count - 1 <=
           STRANGER_SUBSCRIPTION_LIMIT;
}

static bool check_stranger(struct hf_call *call, enum hf_interest_kind kind)
{
    if (call->login->authenticated || (is_modest(call) && is_discovery(call, kind)))
        return true;
    hf_run_login_required(call);
    return false;
}

/* Any pattern will do, since each message is judged as it is delivered. */
static bool check_channels_are_theirs(struct hf_call *call, enum hf_interest_kind kind)
{
    const struct hf_rights *rights = hf_call_rights(call);
    for (size_t at = 1; kind == HF_BY_CHANNEL && at < call->words.count; at++) {
        if (!hf_rights_may_subscribe(rights, hf_word(call, at)))
            return hf_refuse_name(call, "a channel");
    }
    return true;
}

/* A name that the command repeats is counted again, which errs on the safe side. */
static bool check_room(struct hf_call *call, enum hf_interest_kind kind,
                       const struct hf_audience *audience)
{
    size_t count = audience->local.subscription_count;
    size_t pattern_count = audience->local.pattern_count;
    size_t size = audience->local.name_size;
    for (size_t at = 1; at < call->words.count && count <= HF_SUBSCRIPTION_LIMIT; at++) {
        struct hf_interest_name name = name_at(call, kind, at);
        if (audience_for(call, name) != audience ||
            hf_subscriber_find(call->login->subscriber, audience, name) != NULL)
            continue;
        count++;
        const struct hf_interest *interest = hf_audience_find(audience, name);
        if (interest == NULL || interest->local_count == 0) {
            pattern_count += kind == HF_BY_PATTERN;
            size += name.text.size;
        }
    }
    if (count <= HF_SUBSCRIPTION_LIMIT && pattern_count <= HF_SUBSCRIBED_PATTERN_LIMIT &&
        size <= HF_SUBSCRIBED_NAMES_LIMIT)
        return true;
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR too many subscriptions: a member holds at most %d, to %d different "
                   "patterns and %zu MiB of names; none was added",
                   HF_SUBSCRIPTION_LIMIT, HF_SUBSCRIBED_PATTERN_LIMIT,
                   HF_SUBSCRIBED_NAMES_LIMIT / HF_MIB);
    return false;
}

/* `name` is NULL if there was nothing to end. */
static void confirm(struct hf_call *call, const char *verb, const struct hf_slice *name,
                    size_t count)
{
    hf_reply_push(call->reply, 3);
    hf_reply_string(call->reply, verb);
    if (name != NULL)
        hf_reply_bulk(call->reply, *name);
    else
        hf_reply_null(call->reply);
    hf_reply_integer(call->reply, (int64_t)count);
}

static void subscribe(struct hf_call *call, enum hf_interest_kind kind, const char *verb)
{
    if (!hf_check_resp(call, "subscribe with a Redis client") || !check_sizes(call, kind) ||
        !check_stranger(call, kind) || !check_channels_are_theirs(call, kind) ||
        !check_room(call, kind, call->host->audience) ||
        !check_room(call, kind, call->host->discoverers))
        return;
    struct hf_login *login = call->login;
    if (login->subscriber == NULL)
        login->subscriber = hf_subscriber_create(login);
    for (size_t at = 1; at < call->words.count; at++) {
        struct hf_interest_name name = name_at(call, kind, at);
        struct hf_audience *audience = audience_for(call, name);
        if (audience->is_private) /* It takes the place of one from before the login. */
            hf_unsubscribe(hf_subscriber_find(login->subscriber, call->host->discoverers, name));
        hf_subscribe(audience, login->subscriber, name, 1);
        confirm(call, verb, &name.text, hf_subscriber_count(login->subscriber));
    }
}

static void unsubscribe_all(struct hf_call *call, enum hf_interest_kind kind, const char *verb)
{
    struct hf_subscriber *subscriber = call->login->subscriber;
    if (subscriber == NULL || subscriber->counts[kind] == 0) {
        confirm(call, verb, NULL, hf_subscriber_count(subscriber));
        return;
    }
    HF_LIST_FOR_EACH (link, &subscriber->subscriptions) {
        struct hf_subscription *subscription =
            HF_CONTAINER_OF(link, struct hf_subscription, in_subscriber);
        if (subscription->name.kind != kind)
            continue;
        confirm(call, verb, &subscription->name.text, hf_subscriber_count(subscriber) - 1);
        hf_unsubscribe(subscription);
    }
}

static void unsubscribe(struct hf_call *call, enum hf_interest_kind kind, const char *verb)
{
    if (!hf_check_resp(call, "subscribe with a Redis client"))
        return;
    struct hf_login *login = call->login;
    if (call->words.count == 1)
        unsubscribe_all(call, kind, verb);
    for (size_t at = 1; at < call->words.count; at++) {
        struct hf_interest_name name = name_at(call, kind, at);
        hf_unsubscribe(hf_subscriber_find(login->subscriber, call->host->audience, name));
        hf_unsubscribe(hf_subscriber_find(login->subscriber, call->host->discoverers, name));
        confirm(call, verb, &name.text, hf_subscriber_count(login->subscriber));
    }
    if (hf_subscriber_count(login->subscriber) == 0)
        hf_subscriber_free(&login->subscriber);
}

void hf_run_subscribe(struct hf_call *call)
{
    subscribe(call, HF_BY_CHANNEL, "subscribe");
}

void hf_run_psubscribe(struct hf_call *call)
{
    subscribe(call, HF_BY_PATTERN, "psubscribe");
}

void hf_run_unsubscribe(struct hf_call *call)
{
    unsubscribe(call, HF_BY_CHANNEL, "unsubscribe");
}

void hf_run_punsubscribe(struct hf_call *call)
{
    unsubscribe(call, HF_BY_PATTERN, "punsubscribe");
}

enum hf_cue hf_command_cue(const struct hf_command *command, const struct hf_call *call)
{
    const struct hf_login *login = call->login;
    if (login->transaction.is_open || login->dialect == HF_DIALECT_NATIVE)
        return HF_CUE_NONE;
    bool is_needed = true;
    if (command->cue == HF_CUE_MESSAGES_IF_ANY)
        is_needed = login->subscriber != NULL && login->subscriber->private_count > 0;
    else if (command->cue == HF_CUE_MESSAGES)
        is_needed = login->authenticated &&
                    (command->run == hf_run_psubscribe || !is_discovery(call, HF_BY_CHANNEL));
    return is_needed ? command->cue : HF_CUE_NONE;
}
