/* The primary's side of the stream of entries to one secondary. Private to the core.
 *
 *                  accepted                 refused, and the log has been released
 *     STREAMING <------------- PROBING -----------------------------------------> COPYING
 *               ------------->         <-----------------------------------------
 *          refused, or a new link                    the copy has ended
 *
 * The window here bounds the entries in flight; the caller bounds their bytes.
 *
 * Each send costs the secondary a sync. So one whose disk no reply waits for is *paced*: once it
 * has been sent the whole log, it gets no more for a few milliseconds. */
#pragma once

#include "replication/core/state.h"

/* Supposes that the peer's log is like ours, which saves a round trip when it is. */
void hf_stream_begin(const struct hf_replica *replica, struct hf_peer *peer);

/* Starts again from a probe, unless a copy is under way. */
void hf_stream_reset(struct hf_replica *replica, struct hf_peer *peer);

uint64_t hf_stream_wanted_index(const struct hf_replica *replica, const struct hf_peer *peer);
void hf_stream_send(struct hf_replica *replica, struct hf_peer *peer, struct hf_slice run);

uint64_t hf_stream_next_tick_us(const struct hf_replica *replica, const struct hf_peer *peer);
void hf_stream_on_tick(struct hf_replica *replica, struct hf_peer *peer);
void hf_stream_on_reply(struct hf_replica *replica, struct hf_peer *peer,
                        const struct hf_message *message);
void hf_stream_on_copy_ended(struct hf_replica *replica, struct hf_peer *peer);
void hf_stream_note_synced(const struct hf_replica *replica, struct hf_peer *peer, uint64_t index);
