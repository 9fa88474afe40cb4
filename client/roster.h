/* What a client knows of the members, and so which one to ask next. It has those that were listed,
 * a few that were named as the primary, and the group's present members, which it turns to when
 * every listed one is failing.
 *
 * Calls go to one member until it fails, or another has answered as the primary. One call at a time
 * tries a primary that is only hearsay, and ever more rarely while that fails, so an address that
 * is out of this client's reach costs next to nothing. No I/O. Threads: any. */
#pragma once

#include <pthread.h>

#include "client/settings.h"

enum {
    HF_ROSTER_SIZE = 32
};

enum hf_aim {
    HF_AIM_SERVICE,   /* The primary, or a member that forwards to it. */
    HF_AIM_PRIMARY,   /* The primary, however it has fared. */
    HF_AIM_SECONDARY, /* Another member, if there is one. */
    HF_AIM_EVERYONE,  /* Each in turn, listed or not. */
};

struct hf_member {
    uint64_t id; /* Never 0, and never another address's. */
    /* When it last failed. A connection that has been idle since then is suspect. */
    uint64_t failed_us;
};

struct hf_seat {
    struct hf_member member;
    struct hf_address address;
    bool is_member;    /* As the group last said. */
    unsigned failures; /* In a row. */
    uint64_t rests_until_us;
};

struct hf_roster {
    pthread_mutex_t lock;
    struct hf_seat seats[HF_ROSTER_SIZE]; /* A member's is at its id modulo the size. */
    size_t listed;
    size_t learnt; /* Ever. Each new one takes the oldest seat that is not a member's. */
    bool listed_only;

    struct hf_seat *current;
    struct hf_seat *primary; /* NULL while none is known. */
    size_t reader;           /* The listed member that stale reads go to. */
};

void hf_roster_init(struct hf_roster *roster, const struct hf_settings *settings);
void hf_roster_destroy(struct hf_roster *roster);

/* A set of members is a bit for each seat. */
static inline uint32_t hf_member_bit(struct hf_member member)
{
    return UINT32_C(1) << member.id % HF_ROSTER_SIZE;
}

/* Chooses one that is not in `tried`. Returns false if there is none worth asking. */
bool hf_roster_choose(struct hf_roster *roster, enum hf_aim aim, uint32_t tried, uint64_t now_us,
                      struct hf_member *member);

/* Where its seat has since gone to another member, this is the address of that one. */
struct hf_address hf_roster_address(struct hf_roster *roster, struct hf_member member);

bool hf_roster_primary(struct hf_roster *roster, struct hf_address *address);

enum hf_showing {
    HF_SHOWED_LIFE,    /* It gave an answer that needs no primary. */
    HF_SHOWED_STALE,   /* It answered a stale read. */
    HF_SHOWED_SERVICE, /* It gave the primary's answer. */
    HF_SHOWED_OUTAGE,  /* It could not get one. */
};

/* `primary` is the address that the member gave, or "". */
void hf_roster_heard(struct hf_roster *roster, struct hf_member member, enum hf_showing showing,
                     const char *primary);

/* That member has given the addresses of all the others. */
void hf_roster_learn(struct hf_roster *roster, struct hf_member member, char *const *addresses,
                     size_t count);

/* It did not answer what it was asked at `asked_us`. */
void hf_roster_failed(struct hf_roster *roster, struct hf_member member, uint64_t asked_us,
                      uint64_t now_us);
