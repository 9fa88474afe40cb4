/* A member's forwarded requests come in one line. Those of a connection whose commands are costly
 * are moved out of it, in their order, so that the other connections pass. Threads: the loop's. */
#pragma once

#include "base/buffer.h"
#include "server/front/turns.h"

/* More than this in a row, of commands that are not cheap, is costly. */
#define HF_SIDING_SHARE_US UINT64_C(2000)

enum {
    HF_SIDING_LIMIT = 16
};

struct hf_channel;

struct hf_siding {
    struct hf_channel *channel; /* NULL while it is free. */
    uint64_t connection;
    struct hf_buffer requests; /* As in a parcel. */
    struct hf_stint stint;
    uint64_t kept_until_us; /* Although it is empty. */
};

/* Zero it. */
struct hf_sidings {
    struct hf_siding at[HF_SIDING_LIMIT];
    size_t count;
    size_t next; /* Whose turn it is. */
    struct {
        uint64_t connection;
        uint64_t us;
    } streak;
};

/* NULL if the connection has none. */
struct hf_siding *hf_sidings_find(struct hf_sidings *sidings, const struct hf_channel *channel,
                                  uint64_t connection);

/* A request in the line has been run. Its connection may get a siding for that. */
void hf_sidings_note_run(struct hf_sidings *sidings, struct hf_channel *channel,
                         uint64_t connection, uint64_t begun_us, uint64_t now_us);

/* Copies the request, unless there is no room: it must then wait in the line. */
bool hf_sidings_add(struct hf_sidings *sidings, struct hf_siding *siding, struct hf_slice request);

/* After the siding's turn, or in place of one if it is empty. Either may free it. */
void hf_sidings_end_turn(struct hf_sidings *sidings, struct hf_siding *siding,
                         const struct hf_turns *turns, uint64_t begun_us, uint64_t now_us);
void hf_sidings_free_if_idle(struct hf_sidings *sidings, struct hf_siding *siding, uint64_t now_us);

/* Drops the channel's requests unrun. */
void hf_sidings_close(struct hf_sidings *sidings, const struct hf_channel *channel);
