/* What a data directory remembers of its group apart from the log: the group's id, and where its
 * members are. With it a member finds the others when its log is empty or far behind, and knows
 * that it must not found a group. The file is `members`; docs/file-formats.md has its bytes.
 *
 * An address has three sources: --members, the log, and the member's own word when it has moved.
 * Whichever changed last holds, so each contact keeps what the first two said before.
 * Threads: one at a time. */
#pragma once

#include "proto/entry.h"
#include "server/config/config.h"

#define HF_CONTACTS_FILE "members"

enum {
    HF_CONTACT_LIMIT = 2 * HF_SEAT_LIMIT /* A committed group, and one that is not yet. */
};

/* An address that is not known is all zeros. */
struct hf_contact {
    struct hf_id id;
    uint64_t incarnation;      /* That of its seat, as last committed; or 0. */
    bool has_moved;            /* It has said so, which overrules an older --members. */
    struct hf_address address; /* Where we reach it. */
    struct hf_address listed;  /* What the flags said. */
    struct hf_address logged;  /* What the log said. */
};

/* An entry, in an order that holds across forced failovers. */
struct hf_milestone {
    uint64_t history; /* The epoch in which its history was forced; 0 for the founders'. */
    struct hf_position position;
};

static inline bool hf_milestone_is_before(struct hf_milestone a, struct hf_milestone b)
{
    return a.history != b.history ? a.history < b.history
                                  : hf_position_is_before(a.position, b.position);
}

struct hf_contacts {
    uint64_t group_id;         /* 0 until the directory has belonged to a group. */
    struct hf_milestone as_of; /* A committed entry at which these were the members. */
    uint64_t first_list;       /* Hashes of the ids in the first and the last --members. */
    uint64_t last_list;
    bool was_seated;   /* This member has had a seat, under whichever incarnation. */
    bool is_sole_copy; /* It may have acknowledged writes that no other member has. */
    bool has_joined;   /* By --join, rather than as a founder. */
    bool is_removed;
    struct hf_address listen; /* Where it last listened. */
    struct hf_contact own;
    size_t peer_count;
    struct hf_contact peers[HF_CONTACT_LIMIT];
};

/* Both block. Loading gives HF_NOT_FOUND, HF_CORRUPT or HF_INCOMPATIBLE with *contacts zeroed. */
enum hf_status hf_contacts_load(int dir_fd, struct hf_contacts *contacts, struct hf_error *err);
enum hf_status hf_contacts_save(int dir_fd, const struct hf_contacts *contacts,
                                struct hf_error *err);

void hf_contacts_encode(const struct hf_contacts *contacts, struct hf_buffer *out);
enum hf_status hf_contacts_decode(struct hf_slice bytes, struct hf_contacts *contacts);

/* This member's or a peer's; NULL if there is none. */
struct hf_contact *hf_contacts_find(const struct hf_contacts *contacts, const struct hf_id *id);

/* Takes in the flags of this start. HF_INVALID if they are those of another group. */
enum hf_status hf_contacts_apply_flags(struct hf_contacts *contacts, const struct hf_config *config,
                                       struct hf_error *err);

/* Takes in the members and addresses of a group, which need not have committed. */
void hf_contacts_learn(struct hf_contacts *contacts, const struct hf_group *group);

/* Keeps `is_sole_copy`. It holds from the entry that leaves this member the only voter, or degrades
 * its pair, until one has committed under which it decides nothing alone. */
void hf_contacts_weigh_own_copy(struct hf_contacts *contacts, const struct hf_group *group,
                                uint64_t own_incarnation, bool is_committed);

/* That group had committed at `as_of`, so whoever is not in it is forgotten. */
void hf_contacts_settle(struct hf_contacts *contacts, const struct hf_group *group,
                        struct hf_milestone as_of, uint64_t own_incarnation);

/* A seat with an id and an address for each, in order of id, as far as there is room. */
void hf_contacts_list(const struct hf_contacts *contacts, struct hf_group *group);
