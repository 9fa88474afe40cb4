#include "server/commands/audience.h"

#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "server/commands/call.h"
#include "server/commands/glob.h"

/* The trees hold interests and subscriptions by their first field. */
static int compare_names(const void *left, const void *right)
{
    const struct hf_interest_name *a = left;
    const struct hf_interest_name *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : hf_slice_compare(a->text, b->text);
}

static void *find_in(void *const *tree, struct hf_interest_name name)
{
    void *const *node = tfind(&name, tree, compare_names);
    return node == NULL ? NULL : *node;
}

static void add_to(void **tree, const struct hf_interest_name *name)
{
    if (tsearch(name, tree, compare_names) == NULL)
        abort(); /* Out of memory, as in hf_alloc(). */
}

void hf_audience_init(struct hf_audience *audience, bool is_private)
{
    *audience = (struct hf_audience){.is_private = is_private};
    for (size_t kind = 0; kind < HF_INTEREST_KIND_COUNT; kind++)
        hf_list_init(&audience->interests[kind]);
}

void hf_audience_free(struct hf_audience *audience)
{
    HF_ASSERT(hf_audience_is_empty(audience));
    hf_buffer_free(&audience->news);
}

struct hf_interest *hf_audience_find(const struct hf_audience *audience,
                                     struct hf_interest_name name)
{
    return find_in(&audience->tree, name);
}

struct hf_subscription *hf_subscriber_find(const struct hf_subscriber *subscriber,
                                           struct hf_interest_name name)
{
    return subscriber == NULL ? NULL : find_in(&subscriber->tree, name);
}

/* Each gives what follows `link`, or NULL at the end. */

static struct hf_interest *pattern_after(struct hf_audience *audience, const struct hf_list *link)
{
    return link->next == &audience->interests[HF_BY_PATTERN]
               ? NULL
               : HF_CONTAINER_OF(link->next, struct hf_interest, link);
}

static struct hf_subscription *subscription_after(struct hf_interest *interest,
                                                  const struct hf_list *link)
{
    return link->next == &interest->subscriptions
               ? NULL
               : HF_CONTAINER_OF(link->next, struct hf_subscription, in_interest);
}

static struct hf_interest *add_interest(struct hf_audience *audience, struct hf_interest_name name)
{
    struct hf_interest *interest = hf_alloc(sizeof(*interest) + name.text.size);
    if (name.text.size > 0)
        memcpy(interest + 1, name.text.data, name.text.size);
    interest->name =
        (struct hf_interest_name){name.kind, hf_slice_of(interest + 1, name.text.size)};
    interest->audience = audience;
    hf_list_init(&interest->link);
    hf_list_init(&interest->subscriptions);
    hf_list_add(&audience->interests[name.kind], &interest->link);
    audience->interest_counts[name.kind]++;
    add_to(&audience->tree, &interest->name);
    return interest;
}

static void remove_interest(struct hf_interest *interest)
{
    struct hf_audience *audience = interest->audience;
    if (audience->next_pattern == interest)
        audience->next_pattern = pattern_after(audience, &interest->link);
    (void)tdelete(&interest->name, &audience->tree, compare_names);
    audience->interest_counts[interest->name.kind]--;
    hf_list_remove(&interest->link);
    free(interest);
}

static void tell(const struct hf_interest *interest)
{
    struct hf_buffer *news = &interest->audience->news;
    hf_put_u8(news, (uint8_t)interest->name.kind);
    hf_put_u32(news, (uint32_t)interest->local_count);
    hf_put_sized(news, interest->name.text);
}

/* `sign` is 1 as the subscription begins, and -1 as it ends. */
static void account(const struct hf_subscription *subscription, int sign)
{
    struct hf_interest *interest = subscription->interest;
    struct hf_audience *audience = interest->audience;
    size_t step = (size_t)sign;
    interest->count += step * subscription->count;
    subscription->subscriber->counts[interest->name.kind] += step;
    subscription->subscriber->private_count += step * audience->is_private;
    if (subscription->subscriber->login == NULL)
        return;
    audience->local.subscription_count += step;
    interest->local_count += step;
    if (interest->local_count == (sign > 0 ? 1 : 0)) {
        audience->local.name_size += step * interest->name.text.size;
        audience->local.pattern_count += step * (interest->name.kind == HF_BY_PATTERN);
    }
    if (audience->is_private)
        tell(interest);
}

void hf_subscribe(struct hf_audience *audience, struct hf_subscriber *subscriber,
                  struct hf_interest_name name, size_t count)
{
    struct hf_subscription *subscription = hf_subscriber_find(subscriber, name);
    if (subscription != NULL && subscription->interest->audience == audience &&
        subscription->count == count)
        return;
    hf_unsubscribe(subscription);
    struct hf_interest *interest = hf_audience_find(audience, name);
    if (interest == NULL)
        interest = add_interest(audience, name);
    subscription = hf_alloc(sizeof(*subscription));
    *subscription = (struct hf_subscription){
        .name = interest->name, .interest = interest, .subscriber = subscriber, .count = count};
    hf_list_init(&subscription->in_interest);
    hf_list_init(&subscription->in_subscriber);
    hf_list_add(&interest->subscriptions, &subscription->in_interest);
    hf_list_add(&subscriber->subscriptions, &subscription->in_subscriber);
    add_to(&subscriber->tree, &subscription->name);
    account(subscription, 1);
}

void hf_unsubscribe(struct hf_subscription *subscription)
{
    if (subscription == NULL)
        return;
    struct hf_interest *interest = subscription->interest;
    struct hf_audience *audience = interest->audience;
    if (audience->next_subscription == subscription)
        audience->next_subscription = subscription_after(interest, &subscription->in_interest);
    account(subscription, -1);
    (void)tdelete(&subscription->name, &subscription->subscriber->tree, compare_names);
    hf_list_remove(&subscription->in_interest);
    hf_list_remove(&subscription->in_subscriber);
    free(subscription);
    if (hf_list_is_empty(&interest->subscriptions))
        remove_interest(interest);
}

struct hf_subscriber *hf_subscriber_create(struct hf_login *login)
{
    struct hf_subscriber *subscriber = hf_alloc(sizeof(*subscriber));
    subscriber->login = login;
    hf_list_init(&subscriber->subscriptions);
    return subscriber;
}

void hf_subscriber_free(struct hf_subscriber **subscriber)
{
    if (*subscriber == NULL)
        return;
    HF_LIST_FOR_EACH (link, &(*subscriber)->subscriptions)
        hf_unsubscribe(HF_CONTAINER_OF(link, struct hf_subscription, in_subscriber));
    free(*subscriber);
    *subscriber = NULL;
}

bool hf_channel_matches(struct hf_slice pattern, struct hf_slice channel)
{
    return channel.size == 0 ? pattern.size == 0 : hf_glob_matches(pattern, channel);
}

void hf_audience_begin_round(struct hf_audience *audience, struct hf_slice channel)
{
    struct hf_interest *interest =
        hf_audience_find(audience, (struct hf_interest_name){HF_BY_CHANNEL, channel});
    audience->next_subscription =
        interest == NULL ? NULL : subscription_after(interest, &interest->subscriptions);
    audience->next_pattern = pattern_after(audience, &audience->interests[HF_BY_PATTERN]);
}

bool hf_audience_step(struct hf_audience *audience, struct hf_slice channel,
                      struct hf_subscription **found)
{
    *found = audience->next_subscription;
    if (*found != NULL) {
        audience->next_subscription =
            subscription_after((*found)->interest, &(*found)->in_interest);
        return true;
    }
    struct hf_interest *pattern = audience->next_pattern;
    if (pattern == NULL)
        return false;
    audience->next_pattern = pattern_after(audience, &pattern->link);
    if (hf_channel_matches(pattern->name.text, channel))
        audience->next_subscription = subscription_after(pattern, &pattern->subscriptions);
    return true;
}

void hf_audience_retell(struct hf_audience *audience)
{
    hf_buffer_clear(&audience->news);
    for (size_t kind = 0; kind < HF_INTEREST_KIND_COUNT; kind++) {
        HF_LIST_FOR_EACH (link, &audience->interests[kind]) {
            const struct hf_interest *interest = HF_CONTAINER_OF(link, struct hf_interest, link);
            if (interest->local_count > 0)
                tell(interest);
        }
    }
}

bool hf_tally_take(struct hf_reader *reader, struct hf_tally *tally)
{
    uint8_t kind = hf_take_u8(reader);
    tally->name.kind = kind == HF_BY_PATTERN ? HF_BY_PATTERN : HF_BY_CHANNEL;
    tally->count = hf_take_u32(reader);
    tally->name.text = hf_take_sized(reader);
    return !reader->overrun && kind < HF_INTEREST_KIND_COUNT &&
           tally->name.text.size <= (kind == HF_BY_PATTERN ? HF_PATTERN_LIMIT : HF_CHANNEL_LIMIT);
}

bool hf_audience_hear(struct hf_audience *audience, struct hf_subscriber *member,
                      struct hf_slice tallies)
{
    for (struct hf_reader reader = {.rest = tallies}; reader.rest.size > 0;) {
        struct hf_tally tally;
        if (!hf_tally_take(&reader, &tally) || hf_subscriber_count(member) > HF_SUBSCRIPTION_LIMIT)
            return false;
        if (tally.count > 0)
            hf_subscribe(audience, member, tally.name, tally.count);
        else
            hf_unsubscribe(hf_subscriber_find(member, tally.name));
    }
    return true;
}
