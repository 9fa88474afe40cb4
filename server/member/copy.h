/* Moving a full copy of the store from the primary to a member that the log cannot help. The store
 * makes and verifies the bytes; this carries them over the stream lane. Private to this folder. */
#pragma once

#include "server/member/member.h"
#include "server/member/pace.h"
#include "server/storage/copy.h"

enum hf_outgoing_step {
    HF_OUTGOING_NONE,
    HF_OUTGOING_MAKING,
    HF_OUTGOING_SENDING,
    HF_OUTGOING_INSTALLING,  /* The peer has every byte. */
    HF_OUTGOING_CATCHING_UP, /* The peer is working through the log that built up meanwhile. */
    HF_OUTGOING_RESTING,     /* It failed; the pause keeps a lasting fault from looping. */
};

struct hf_outgoing_copy {
    enum hf_outgoing_step step;
    uint64_t id;
    uint64_t epoch;
    struct hf_copy_file file; /* Open while SENDING. */
    uint64_t offset;
    struct hf_pace pace;
    uint64_t rest_us;  /* Doubles with each failure in a row. */
    uint64_t moved_us; /* When it last made progress. */
};

struct hf_incoming_copy {
    struct hf_link *link; /* NULL while there is none. */
    uint64_t id;
    uint64_t size;
    uint64_t offset;
};

/* The primary's side. */
void hf_copy_request(struct hf_member *member, const struct hf_id *id);
void hf_copy_on_outcome(struct hf_member *member, const struct hf_link *link,
                        const Hf__CopyOutcome *outcome);
bool hf_copy_send(struct hf_member *member); /* Returns true if it could send more at once. */
void hf_copy_end_outgoing(struct hf_member *member, size_t peer);
void hf_copy_end_all(struct hf_member *member); /* Backups too. */
void hf_copy_close(struct hf_member *member, int fd);

/* The secondary's side. */
enum hf_verdict hf_copy_on_part(struct hf_member *member, struct hf_link *link,
                                const Hf__CopyPart *part, struct hf_slice bytes);
void hf_copy_poll_incoming(struct hf_member *member);
void hf_copy_abandon_incoming(struct hf_member *member); /* Too late once it is installing. */
bool hf_copy_is_installing(const struct hf_member *member);

void hf_copy_on_link_down(struct hf_member *member, const struct hf_link *link);
