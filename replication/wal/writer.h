/* The thread that carries out changes to the log's files. It takes everything that is queued,
 * writes it and syncs once. Its mutex is never held during I/O.
 * Threads: one thread makes every call. */
#pragma once

#include "replication/wal/files.h"

struct wal_writer;

enum wal_change_kind {
    WAL_CHANGE_START,   /* `header` */
    WAL_CHANGE_APPEND,  /* `run`, which is borrowed until it is reported written. */
    WAL_CHANGE_RELEASE, /* `oldest_id` */
    WAL_CHANGE_VOTE,    /* `vote` */
    WAL_CHANGE_ERRAND,  /* `errand` */
    WAL_CHANGE_SPARES,  /* `spare_limit` */
};

struct wal_change {
    enum wal_change_kind kind;
    union {
        struct wal_header header;
        struct hf_slice run;
        uint64_t oldest_id;
        size_t spare_limit;
        struct hf_wal_vote vote;
        struct hf_wal_errand errand;
    };
};

/* A point in the sequence of changes. */
struct wal_mark {
    uint64_t change_count;
    uint64_t appended_bytes;
    uint64_t last_index;
};

struct wal_report {
    struct wal_mark written;
    struct wal_mark synced;
    bool is_short; /* It waits for room, or its reserve is spent. */
};

/* The file that a segment was started in. */
struct wal_placement {
    uint64_t segment_id;
    uint32_t slot;
    uint64_t file_size;
};

/* The thread has the use of `files` until wal_writer_stop(). Only `wake` and `context` are taken
 * from the options. */
enum hf_status wal_writer_start(struct wal_files *files, const struct hf_wal_options *options,
                                struct wal_writer **writer, struct hf_error *err);

/* Waits for what is queued, unless there is no room for it, and frees the writer. Accepts NULL. */
void wal_writer_stop(struct wal_writer *writer);

/* Queues a copy of an array of struct wal_change. */
void wal_writer_submit(struct wal_writer *writer, struct hf_slice changes);

void wal_writer_favour_writes(struct wal_writer *writer, bool wanted);

struct hf_timings wal_writer_sync_timings(struct wal_writer *writer);

/* Appends to `placements` each struct wal_placement since the last poll. Fills *report even when it
 * returns HF_IO. */
enum hf_status wal_writer_poll(struct wal_writer *writer, struct wal_report *report,
                               struct hf_buffer *placements, struct hf_error *err);
