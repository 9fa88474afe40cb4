/* The two messages of proto/client.proto that every call needs, written and read directly. Going
 * through protobuf-c's descriptors was the largest single cost of a blocking call. All other
 * messages, and all unusual responses, are left to it. Threads: any. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "client/tags.h"
#include "proto/client.pb-c.h"

struct hf_wire_command {
    uint64_t id;
    uint32_t timeout_ms;
    uint32_t deadline_ms;  /* 0 for none. */
    struct hf_slice words; /* Each as hf_put_sized() writes it. */
    uint64_t wait_ms;      /* Unless it is 0, "WAIT" and this follow them. */
    uint32_t max_age_ms;
    const struct hf_write_tag *tag; /* May be NULL. */
};

/* Appends a frame that holds a Request. */
void hf_wire_put_command(struct hf_buffer *out, const struct hf_wire_command *command);

/* As hf_message_unpack() does. */
Hf__Response *hf_wire_unpack_response(struct hf_slice frame, struct hf_arena *arena);
