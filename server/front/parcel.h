/* The attachment of a Forward or of an Answers: many requests, or many answers, back to back.
 *
 *   request:  u64 connection | u64 sequence | u8 dialect | u8 database | u8 extras |
 *             if extras & 1:  u64 what is left of its wait, in ms |
 *             if extras & 2:  the client's tag: 16 bytes of lane | u64 sequence | u64 expiry |
 *             if extras & 4:  u64 its deadline, in group time |
 *             if extras & 8:  u64 its principal |
 *             the words, as hf_words_put() writes them
 *   answer:   u64 connection | u64 sequence | u64 entry index | u32 size | reply
 *
 * Threads: any, but only the loop's sends. */
#pragma once

#include "replication/links/links.h"
#include "server/front/request.h"
#include "server/member/payload.h"

/* A parcel is sent once it has this much, so that its receiver can begin. */
#define HF_PARCEL_SIZE (64 * HF_KIB)

struct hf_answer {
    uint64_t connection;
    uint64_t sequence;
    uint64_t entry_index;  /* Of a write, in the channel's epoch; otherwise 0. */
    struct hf_slice reply; /* In the request's dialect. */
};

/* `words` are the request's, from hf_words_put(). The channel stands for the tag's boot id. */
void hf_parcel_put_request(struct hf_buffer *parcel, struct hf_tag tag,
                           const struct hf_request *request, struct hf_slice words);
void hf_parcel_put_answer(struct hf_buffer *parcel, const struct hf_answer *answer);

/* As the envelope's attachment. That empties it. */
void hf_parcel_send(struct hf_buffer *parcel, struct hf_link *link, const Hf__Envelope *envelope);

/* Both move *parcel past its first item, which borrows from it and from `arena`, or return false
 * if that is malformed. The request has no command yet, and the tag keeps its boot id. */
bool hf_parcel_take_request(struct hf_slice *parcel, struct hf_arena *arena, struct hf_tag *tag,
                            struct hf_request *request);
bool hf_parcel_take_answer(struct hf_slice *parcel, struct hf_answer *answer);
