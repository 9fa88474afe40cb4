/* The frames that members exchange after the handshake, and the core's messages in them.
 * Threads: any. */
#pragma once

#include "proto/frame.h"
#include "proto/peer.pb-c.h"
#include "replication/core/message.h"

#define HF_PEER_FRAME_LIMIT (HF_PAYLOAD_LIMIT + 4 * HF_KIB)

void hf_envelope_put(struct hf_buffer *out, const Hf__Envelope *envelope,
                     struct hf_slice attachment);

/* The result lives in `arena`, and *attachment in `frame`. NULL if the frame is malformed. */
const Hf__Envelope *hf_envelope_open(struct hf_slice frame, struct hf_arena *arena,
                                     struct hf_slice *attachment);

/* Everything but the peer and the entries, which the link and the attachment supply. The wire
 * form borrows from the message. */
Hf__ReplicaMessage hf_message_to_wire(const struct hf_message *message);
bool hf_message_from_wire(const Hf__ReplicaMessage *wire, struct hf_message *message);
