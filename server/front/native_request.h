/* Reading the native protocol's Requests. A command that is laid out as protobuf's own encoders do
 * it is read in place; all else goes through protobuf-c. Threads: any. */
#pragma once

#include "proto/client.pb-c.h"
#include "server/commands/words.h"

/* A Command, and its Tag, as they came: nothing has been checked. */
struct hf_native_command {
    struct hf_words words;
    bool has_tag;
    struct hf_slice lane;
    uint64_t sequence;
    uint64_t expires_ms;
    uint32_t max_age_ms;
};

struct hf_native_request {
    uint64_t id;
    uint32_t timeout_ms;
    uint32_t deadline_ms;
    struct hf_native_command command;
    const Hf__Request *other; /* NULL if the body is a command. */
};

/* *request borrows from `frame` and `arena`. Returns false if the frame is malformed. */
bool hf_native_read_request(struct hf_slice frame, struct hf_arena *arena,
                            struct hf_native_request *request);

/* A quick look at the frame at the front of *input, which it moves past. Returns false unless that
 * is whole, and begins as a usual command does. *words are its first `room_count` at most, and at
 * least one; they borrow from the input and from `room`. */
bool hf_native_glimpse(struct hf_slice *input, struct hf_slice *room, size_t room_count,
                       struct hf_words *words);
