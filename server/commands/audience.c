#include "server/commands/audience.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "proto/topic.h"
#include "server/commands/call.h"
#include "server/commands/glob.h"

enum {
    BUCKET_COUNT = 32768
};

/* Leaving these takes no search, so that a subscriber's end is quick however much it had. */
struct hf_buckets {
    unsigned seed; /* Random, since clients choose the names. */
    struct hf_list interests[BUCKET_COUNT];
    struct hf_list subscriptions[BUCKET_COUNT];
};

static struct hf_buckets *create_buckets(void)
{
    struct hf_buckets *buckets = hf_alloc(sizeof(*buckets));
    hf_random_bytes(&buckets->seed, sizeof(buckets->seed));
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        hf_list_init(&buckets->interests[i]);
        hf_list_init(&buckets->subscriptions[i]);
    }
    return buckets;
}

static struct hf_list *bucket_of_name(struct hf_buckets *buckets, struct hf_interest_name name)
{
    return &buckets->interests[hf_topic_of(buckets->seed, name.text) % BUCKET_COUNT];
}

static struct hf_list *bucket_of_pair(const struct hf_interest *interest,
                                      const struct hf_subscriber *subscriber)
{
    struct hf_buckets *buckets = interest->audience->buckets;
    const void *pair[] = {interest, subscriber};
    return &buckets->subscriptions[hf_topic_of(0, hf_slice_of(pair, sizeof(pair))) % BUCKET_COUNT];
}

static void link_into(struct hf_list *head, struct hf_list *link)
{
    hf_list_init(link);
    hf_list_add(head, link);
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
    free(audience->buckets);
}

struct hf_interest *hf_audience_find(const struct hf_audience *audience,
                                     struct hf_interest_name name)
{
    if (audience->buckets == NULL)
        return NULL;
    struct hf_list *bucket = bucket_of_name(audience->buckets, name);
    HF_LIST_FOR_EACH (link, bucket) {
        struct hf_interest *interest = HF_CONTAINER_OF(link, struct hf_interest, in_bucket);
        if (interest->name.kind == name.kind && hf_slice_equal(interest->name.text, name.text))
            return interest;
    }
    return NULL;
}

static struct hf_subscription *find_pair(const struct hf_interest *interest,
                                         const struct hf_subscriber *subscriber)
{
    if (interest == NULL)
        return NULL;
    struct hf_list *bucket = bucket_of_pair(interest, subscriber);
    HF_LIST_FOR_EACH (link, bucket) {
        struct hf_subscription *found = HF_CONTAINER_OF(link, struct hf_subscription, in_bucket);
        if (found->interest == interest && found->subscriber == subscriber)
            return found;
    }
    return NULL;
}

struct hf_subscription *hf_subscriber_find(const struct hf_subscriber *subscriber,
                                           const struct hf_audience *audience,
                                           struct hf_interest_name name)
{
    return find_pair(hf_audience_find(audience, name), subscriber);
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
    if (audience->buckets == NULL)
        audience->buckets = create_buckets();
    hf_list_init(&interest->subscriptions);
    link_into(&audience->interests[name.kind], &interest->link);
    link_into(bucket_of_name(audience->buckets, name), &interest->in_bucket);
    audience->interest_counts[name.kind]++;
    return interest;
}

static void remove_interest(struct hf_interest *interest)
{
    struct hf_audience *audience = interest->audience;
    if (audience->next_pattern == interest)
        audience->next_pattern = pattern_after(audience, &interest->link);
    hf_list_remove(&interest->in_bucket);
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
    struct hf_interest *interest = hf_audience_find(audience, name);
    struct hf_subscription *subscription = find_pair(interest, subscriber);
    if (subscription != NULL) {
        subscription->interest->count += count - subscription->count;
        subscription->count = count;
        return;
    }
    if (interest == NULL)
        interest = add_interest(audience, name);
    subscription = hf_alloc(sizeof(*subscription));
    *subscription = (struct hf_subscription){
        .name = interest->name, .interest = interest, .subscriber = subscriber, .count = count};
    link_into(&interest->subscriptions, &subscription->in_interest);
    link_into(&subscriber->subscriptions, &subscription->in_subscriber);
    link_into(bucket_of_pair(interest, subscriber), &subscription->in_bucket);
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
    hf_list_remove(&subscription->in_bucket);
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
            hf_unsubscribe(hf_subscriber_find(member, audience, tally.name));
    }
    return true;
}
