/* Which release each member runs, as it said when it last dialled this one, and so which version of
 * the peer protocol the group has agreed on. Threads: the loop's. */
#pragma once

#include "server/member/member.h"

struct hf_member_version {
    struct hf_id id;
    uint32_t protocol; /* The newest that it speaks; 0 if it has not been heard. */
    char release[32];  /* Printable; empty if it did not say. */
};

/* Borrowed until the next pass. Never NULL. */
const struct hf_member_version *hf_member_version(const struct hf_member *member,
                                                  const struct hf_id *id);

/* The newest version that every member speaks, be it up or down; 0 while one has not been heard.
 * Nothing that came with a later version may be logged or sent. */
uint32_t hf_member_protocol(const struct hf_member *member);

/* For this folder: a peer has proved itself. */
void hf_member_hear_version(struct hf_member *member, const struct hf_id *id,
                            const Hf__Hello *hello);
