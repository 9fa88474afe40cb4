/* A client's connection to a member, in either protocol. */
#pragma once

#include "proto/client.pb-c.h"
#include "world.h"

/* What the workload needs of a reply, however its values are nested. */
struct reply {
    enum hf_status status;
    struct hf_slice message;
    struct hf_slice strings[3]; /* The first bulk strings. */
    size_t string_count;
    uint64_t integer; /* The last. */
    uint64_t time_ms; /* Group time, if a tag was out of date. */
};

struct connection_events {
    void (*on_reply)(void *owner, const struct reply *reply);
    void (*on_end)(void *owner);
};

struct connection *connection_open(const struct member *member, bool native,
                                   const struct connection_events *events, void *owner);

/* No event follows. May be called from one. */
void connection_close(struct connection *connection);

enum {
    WORD_LIMIT = 24
};

/* Spaces divide the words, which borrow from `text`. Returns how many there are. */
size_t split_words(struct hf_slice text, ProtobufCBinaryData words[WORD_LIMIT]);

/* Both only queue. A RESP connection sends a command's words alone. */
void connection_put_command(struct connection *connection, Hf__Command *command);
void connection_put_request(struct connection *connection, Hf__Request *request);
void connection_flush(struct connection *connection);
