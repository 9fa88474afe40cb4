/* A request that is complete in itself, so that any primary can run it. Threads: any. */
#pragma once

#include "base/arena.h"
#include "server/commands/command.h"

/* A native client's name for a write: the Tag of client.proto. */
struct hf_client_tag {
    char lane[HF_LANE_SIZE];
    uint64_t sequence; /* 0 if there is no tag. */
    uint64_t expires_ms;
};

/* Returns false unless the fields make a tag. */
bool hf_client_tag_read(struct hf_slice lane, uint64_t sequence, uint64_t expires_ms,
                        struct hf_client_tag *tag);

struct hf_request {
    const struct hf_command *command;
    struct hf_words words;
    enum hf_dialect dialect;
    unsigned database;
    uint64_t principal;
    struct hf_client_tag client_tag;
    uint64_t wait_ms;     /* For how much longer a "no" is not the answer. */
    uint64_t deadline_ms; /* Of one that is forwarded, in group time; 0 for none. */
};

/* Empties `out`, and begins a reply there. */
struct hf_reply hf_reply_begin(enum hf_dialect dialect, struct hf_buffer *out);

/* The error for a request that there is no room for just now. */
void hf_reply_refuse(struct hf_reply *reply, uint32_t retry_after_ms, const char *cause);

/* Such an error, written once for all the requests that get it. */
struct hf_refusal {
    struct hf_buffer native;
    struct hf_buffer resp;
};

void hf_refusal_init(struct hf_refusal *refusal, uint32_t retry_after_ms, const char *cause);
void hf_refusal_free(struct hf_refusal *refusal);

static inline struct hf_slice hf_refusal_view(const struct hf_refusal *refusal,
                                              enum hf_dialect dialect)
{
    return hf_buffer_view(dialect == HF_DIALECT_NATIVE ? &refusal->native : &refusal->resp);
}
