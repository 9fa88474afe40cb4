/* The bytes of the log's files, which docs/file-formats.md describes. Threads: any. */
#pragma once

#include "replication/wal/wal.h"

enum {
    WAL_FORMAT_VERSION = 1,
    WAL_HEADER_SIZE = 64,
    WAL_STATE_SIZE = 128,
    WAL_MARKER_SIZE = 8,   /* Before each batch: the segment's salt. */
    WAL_CHECKSUM_SIZE = 8, /* Before each entry. */
};

/* What a slot holds. A segment supersedes the entries after its base in all earlier segments. */
struct wal_header {
    uint64_t id;             /* One more than the segment before it. */
    uint64_t salt;           /* Random, and known to no client. */
    struct hf_position base; /* The entry before its first. */
    uint64_t epoch;          /* Of every entry in it. */
    bool restarts;           /* It supersedes the earlier segments altogether. */
};

struct wal_state {
    uint64_t sequence;      /* The copy with the higher one is the newer. */
    uint64_t oldest_id;     /* Earlier segments are released. */
    uint64_t newest_id;     /* This segment was synced; later ones may exist. */
    uint64_t durable_index; /* It was synced at least as far as this entry. */
    struct hf_wal_vote vote;
};

void wal_header_put(struct hf_buffer *out, const struct wal_header *header);
void wal_state_put(struct hf_buffer *out, const struct wal_state *state);

/* Decode the front of `bytes`. HF_CORRUPT and HF_INCOMPATIBLE come without a message. */
enum hf_status wal_header_decode(struct hf_slice bytes, struct wal_header *header);
enum hf_status wal_state_decode(struct hf_slice bytes, struct wal_state *state);

/* Says that the file `name` has a newer format, and returns HF_INCOMPATIBLE. */
enum hf_status wal_refuse_newer(const char *name, struct hf_error *err);

/* Binds an entry to its segment, so that neither what a slot held before nor a value that looks
 * like a record can pass for one. */
uint64_t wal_record_checksum(const struct wal_header *header, struct hf_slice entry);

/* Takes the bytes of the first entry off a well-formed run. */
struct hf_slice wal_take_entry(struct hf_slice *run, struct hf_position *position);
