/* How a load's commands and their replies cross a connection. A protocol fills and drains buffers,
 * and the load moves the bytes. Threads: one for each channel. */
#pragma once

#include "base/buffer.h"
#include "client/bench/plan.h"

enum {
    HF_LOAD_COMMAND_LIMIT = 3, /* In one request. */
    /* Commands without a reply on one channel: a batch, and its WAIT. */
    HF_LOAD_WINDOW = HF_LOAD_PIPELINE_LIMIT * HF_LOAD_COMMAND_LIMIT + 1
};

struct hf_load_command {
    const struct hf_slice *words;
    size_t word_count;
    bool writes;
};

enum hf_load_reply_kind {
    HF_LOAD_REPLY_NULL,
    HF_LOAD_REPLY_TEXT, /* A string, or the one that stands for an array or a map. */
    HF_LOAD_REPLY_INTEGER,
    HF_LOAD_REPLY_ERROR
};

struct hf_load_reply {
    enum hf_load_reply_kind kind;
    struct hf_slice text;
    int64_t integer;
    bool is_shed; /* The error says that the server is overloaded. */
};

/* The start of a protocol's own state for one connection. */
struct hf_load_channel {
    struct hf_buffer *input;
    struct hf_buffer *output;
    bool is_ready; /* For commands. Until then, `take` shakes hands. */
};

struct hf_load_protocol {
    /* Its commands are those of libholdfast, and not those of a Redis client. */
    bool is_native;
    /* Takes `fd`, which `close` closes. `plan` outlives the channel. */
    struct hf_load_channel *(*open)(const struct hf_load_plan *plan, int fd);
    void (*close)(struct hf_load_channel *channel);
    void (*put)(struct hf_load_channel *channel, const struct hf_load_command *command);
    /* May be NULL. Completes the output before it is sent. */
    enum hf_status (*flush)(struct hf_load_channel *channel, struct hf_error *err);
    /* Gives the oldest command's reply, borrowed until the channel is next used. HF_NOT_FOUND while
     * it is incomplete. */
    enum hf_status (*take)(struct hf_load_channel *channel, struct hf_load_reply *reply,
                           struct hf_error *err);
};
