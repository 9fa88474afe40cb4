/* Who has subscribed to what. An interest is a channel or a pattern that somebody wants; a
 * subscriber is a connection to this member or, on the primary, all those to another member.
 * Threads: the event loop's. */
#pragma once

#include "base/bytes.h"
#include "base/list.h"

/* For one member's own connections. */
#define HF_SUBSCRIBED_NAMES_LIMIT (16 * HF_MIB)
enum {
    HF_SUBSCRIPTION_LIMIT = 100000,
    HF_SUBSCRIBED_PATTERN_LIMIT = 4096, /* Each is tried on every message. */
};

/* The numbers travel between members. */
enum hf_interest_kind {
    HF_BY_CHANNEL,
    HF_BY_PATTERN,
    HF_INTEREST_KIND_COUNT
};

struct hf_interest_name {
    enum hf_interest_kind kind;
    struct hf_slice text;
};

/* Its audience owns it, for as long as it has subscriptions. */
struct hf_interest {
    struct hf_interest_name name;
    struct hf_audience *audience;
    struct hf_list link;
    struct hf_list in_bucket;
    struct hf_list subscriptions;
    size_t count;       /* Of connections, anywhere... */
    size_t local_count; /* ...and to this member. */
};

/* Its subscriber owns it. */
struct hf_subscription {
    struct hf_interest_name name;
    struct hf_interest *interest;
    struct hf_subscriber *subscriber;
    struct hf_list in_interest;
    struct hf_list in_subscriber;
    struct hf_list in_bucket;
    size_t count; /* Of the connections that it stands for. */
};

struct hf_subscriber {
    struct hf_login *login; /* NULL for another member. */
    struct hf_list subscriptions;
    size_t counts[HF_INTEREST_KIND_COUNT];
    size_t private_count; /* Of those that are in an audience for applications' messages. */
};

struct hf_audience {
    bool is_private; /* It gets applications' messages, and is counted by the primary. */
    struct hf_list interests[HF_INTEREST_KIND_COUNT];
    size_t interest_counts[HF_INTEREST_KIND_COUNT];
    struct {
        size_t subscription_count;
        size_t pattern_count;
        size_t name_size;
    } local;
    /* A tally for each change of a `local_count`, if it is private. The owner empties it. */
    struct hf_buffer news;

    /* Private. */
    struct hf_buckets *buckets; /* NULL until the first subscription. */
    struct hf_interest *next_pattern;
    struct hf_subscription *next_subscription;
};

/* It stays in place, and outlives its subscribers. */
void hf_audience_init(struct hf_audience *audience, bool is_private);
void hf_audience_free(struct hf_audience *audience);

static inline bool hf_audience_is_empty(const struct hf_audience *audience)
{
    return audience->interest_counts[HF_BY_CHANNEL] + audience->interest_counts[HF_BY_PATTERN] == 0;
}

/* Both return NULL if there is none. */
struct hf_interest *hf_audience_find(const struct hf_audience *audience,
                                     struct hf_interest_name name);
struct hf_subscription *hf_subscriber_find(const struct hf_subscriber *subscriber,
                                           const struct hf_audience *audience,
                                           struct hf_interest_name name);

struct hf_subscriber *hf_subscriber_create(struct hf_login *login);
void hf_subscriber_free(struct hf_subscriber **subscriber); /* Accepts, and leaves, NULL. */

static inline size_t hf_subscriber_count(const struct hf_subscriber *subscriber)
{
    return subscriber == NULL
               ? 0
               : subscriber->counts[HF_BY_CHANNEL] + subscriber->counts[HF_BY_PATTERN];
}

/* Copies the name, or only sets the count if the subscription exists. `count` is 1 for a
 * connection. The caller checks the limits. */
void hf_subscribe(struct hf_audience *audience, struct hf_subscriber *subscriber,
                  struct hf_interest_name name, size_t count);
void hf_unsubscribe(struct hf_subscription *subscription); /* Accepts NULL. */

/* As in Redis, not even "*" matches the empty channel. */
bool hf_channel_matches(struct hf_slice pattern, struct hf_slice channel);

/* A round visits the subscriptions that a channel matches, in steps that each try one pattern at
 * most. Subscribers may come and go between steps. A step returns false if the round is over, and
 * otherwise sets *found, perhaps to NULL. */
void hf_audience_begin_round(struct hf_audience *audience, struct hf_slice channel);
bool hf_audience_step(struct hf_audience *audience, struct hf_slice channel,
                      struct hf_subscription **found);

/* How many of a member's connections have an interest: u8 kind | u32 count | u32 size | name. */
struct hf_tally {
    struct hf_interest_name name;
    size_t count;
};

/* Replaces the news by a tally of every interest that this member's connections have. */
void hf_audience_retell(struct hf_audience *audience);

/* Borrows the name. Returns false unless a whole tally within the limits is there. */
bool hf_tally_take(struct hf_reader *reader, struct hf_tally *tally);

/* Makes another member's subscriptions agree with its tallies. Returns false at one that is
 * malformed, or past the limit. */
bool hf_audience_hear(struct hf_audience *audience, struct hf_subscriber *member,
                      struct hf_slice tallies);
