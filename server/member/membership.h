/* Keeping a member's contacts, its links and its `members` file in step with the group.
 * Private to this folder. Threads: the loop's; the file is written in libuv's pool. */
#pragma once

#include "server/config/contacts.h"
#include "server/member/member.h"

struct hf_contacts_save;

struct hf_membership {
    struct hf_contacts contacts;
    struct hf_group remembered; /* What it was told of, for as long as its log is empty. */
    int dir_fd;
    bool may_found; /* The directory has never belonged to a group. */

    /* The log's group has changed, at this entry or before, and the contacts have yet to... */
    uint64_t changed_index;
    bool must_learn;  /* ...take it in, */
    bool must_settle; /* ...and see it commit. */

    /* Peers that have proved that they belong, though our log does not list them yet. */
    bool is_guest[HF_PEER_LIMIT];

    uint64_t revision; /* Of the contacts. */
    bool unsaved;
    uint64_t save_at_us;
    struct hf_contacts_save *save; /* While one is under way. */
};

/* In this order, around the recovery of the log. The second makes the links. */
enum hf_status hf_membership_load(struct hf_member *member, int dir_fd, struct hf_error *err);
enum hf_status hf_membership_start(struct hf_member *member, struct hf_error *err);

/* For a member that gives up its log, which may be all that names the others: saves them, committed
 * or not, and blocks. Call once the loop has run dry. */
enum hf_status hf_membership_bequeath(struct hf_member *member, struct hf_error *err);

/* Saves what is unsaved, and blocks. Call once the loop has run dry. */
void hf_membership_close(struct hf_member *member);

/* A group entry was added, or entries were replaced. May be called within a step. */
void hf_membership_note_change(struct hf_member *member, uint64_t index);

void hf_membership_poll(struct hf_member *member);

/* The contacts were changed from outside. */
void hf_membership_update_links(struct hf_member *member);

/* The two sides of --join. The first blocks until the group has listed this member. */
enum hf_status hf_member_join(struct hf_member *member, struct hf_error *err);
enum hf_status hf_member_judge_join(struct hf_member *member, const struct hf_id *id,
                                    const Hf__Hello *hello, Hf__Welcome *welcome,
                                    struct hf_error *err);

/* On the primary, puts the addresses that members have announced in the log. */
void hf_member_log_moves(struct hf_member *member);

/* The group in force, for a message that is packed before the member does anything else. */
ProtobufCBinaryData hf_member_group_field(struct hf_member *member);

/* The member's part in a handshake. */
struct hf_doorkeeper hf_member_doorkeeper(struct hf_member *member);
