/* The file of lost writes, which a member writes and the tool lists. docs/file-formats.md has the
 * bytes. Threads: any. */
#pragma once

#include "base/error.h"
#include "proto/entry.h"

#define HF_LOST_FILE "lost-writes"
#define HF_LOST_FILE_LIMIT (64 * HF_MIB)

enum {
    HF_LOST_HEADER_SIZE = 28
};

/* One change that a lost entry made. All but the key, the user and the value is holdfast's own
 * text, so that the tool can list what a newer member wrote. */
struct hf_lost_write {
    struct hf_position position;
    uint64_t time_ms;
    uint64_t deadline_ms;      /* Or 0. */
    bool is_certain;           /* It is known to have been acknowledged, and to be lost. */
    struct hf_slice database;  /* "0" to "15", "session", "queue"...; empty if it is not known. */
    struct hf_slice operation; /* "set", "logout"... */
    struct hf_slice key;       /* Or a session's handle, or a lock's name. */
    struct hf_slice user;      /* Of a session. */
    struct hf_slice value;
};

void hf_lost_put_header(struct hf_buffer *out, uint64_t count);
void hf_lost_put(struct hf_buffer *out, const struct hf_lost_write *write);

/* Moves *file past the header. HF_INCOMPATIBLE for a newer version, or HF_CORRUPT. */
enum hf_status hf_lost_take_header(struct hf_slice *file, uint64_t *count, struct hf_error *err);

/* Moves *file past the next sound record, from which *write borrows, and so past any damage before
 * it. Returns false at the end: fewer records than the header counts then mean damage. */
bool hf_lost_take(struct hf_slice *file, struct hf_lost_write *write);
