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

/* The newest version that every member speaks, be it up or down; 0 while one has not been heard. */
uint32_t hf_member_protocol(const struct hf_member *member);

/* HF_INCOMPATIBLE if a member is known to be too old for the store's newer format. One that has not
 * been heard holds nothing up, for it is turned away if it proves too old. */
enum hf_status hf_member_check_raise(const struct hf_member *member, struct hf_error *err);

/* For this folder: HF_INCOMPATIBLE if the peer is too old for the format that the store has. */
enum hf_status hf_member_check_version(const struct hf_member *member, const struct hf_id *id,
                                       uint32_t protocol, struct hf_error *err);

/* For this folder: a peer has proved itself. */
void hf_member_hear_version(struct hf_member *member, const struct hf_id *id, uint32_t protocol,
                            const char *release);
