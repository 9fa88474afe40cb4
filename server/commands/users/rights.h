/* Who a request is from, and what they may do. Threads: any. */
#pragma once

#include "proto/account.h"

/* A *principal* is whom a connection has logged in as: one of these, or the id of the password that
 * a user gave. It travels with each forwarded request, and the primary looks up what it may do. */
enum {
    HF_PRINCIPAL_CLIENT, /* The user "default", in a group that has a secret... */
    HF_PRINCIPAL_OWNER,  /* ...and in one that has none. */
    HF_PRINCIPAL_SECRET,
    HF_FIRST_PASSWORD_ID,
};

/* These follow from the roles in account.h, and are never stored. */
enum {
    HF_MAY_CONNECT = 16, /* Everybody, until their user or password is removed. */
    HF_MAY_TEND = 32, /* Admins and "default": upkeep that leaves the group and its users alone. */
};

/* It borrows its text. */
struct hf_rights {
    struct hf_slice name;
    unsigned may;
    size_t prefix_count; /* 0 if every name is theirs. */
    struct hf_slice prefixes[HF_ACCOUNT_PREFIX_COUNT_LIMIT];
};

/* Whether a key, lock, limit, queue, channel or session's user of that name is theirs. */
bool hf_rights_cover(const struct hf_rights *rights, struct hf_slice name);

/* Whether they may get some of the messages on a channel, and whether this one. */
bool hf_rights_may_subscribe(const struct hf_rights *rights, struct hf_slice channel);
bool hf_rights_may_hear(const struct hf_rights *rights, struct hf_slice channel,
                        struct hf_slice message);
