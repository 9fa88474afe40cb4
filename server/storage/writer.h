/* Changes to the LMDB file, cut into durable transactions that are too short to stall the log's
 * syncs. Each one leaves `keys`, `blocks` and their accounts in agreement, so a crash may come
 * between any two. After a fault every call does nothing.
 *
 * Threads: the one that opened it, and one writer to a disk. */
#pragma once

#include "server/storage/appender.h"

/* How much of the disk a writer takes at a time. */
enum hf_tempo {
    HF_TEMPO_STEADY,
    HF_TEMPO_GENTLE,  /* The log is in use, and there is time: short transactions, and rests. */
    HF_TEMPO_PRESSED, /* Writes wait for it: long ones, if the disk is quick. */
};

struct hf_writer {
    struct hf_view view;        /* Of the open transaction. */
    struct hf_disk_state state; /* Saved by each commit. */
    uint64_t clean_below;       /* A live record before this address moves when it is visited. */
    enum hf_tempo tempo;

    uint64_t last_commit_us; /* How long it took. */
    struct hf_appender appender;
    size_t key_count; /* Work done in the open transaction. */
    size_t byte_count;
    struct hf_buffer draft;  /* For the disk's bulletin. */
    struct hf_arena scratch; /* Until the commit. */
};

/* `disk` and `fault` must outlive the writer, which is to be closed even if this fails. */
void hf_writer_open(struct hf_writer *writer, struct hf_disk *disk, struct hf_fault *fault);
void hf_writer_close(struct hf_writer *writer); /* Drops what is not committed. */

/* Makes the key's records agree with the row. It is cheapest in the order of stored keys.
 * Borrows the row's key and value until the next commit. */
void hf_writer_apply(struct hf_writer *writer, const struct hf_row *row);

/* Adds a value whose stored key comes after all others. Returns false if it does not. */
bool hf_writer_append(struct hf_writer *writer, const struct hf_row *row);

/* Notes that no database or root has this generation any more. */
void hf_writer_drop(struct hf_writer *writer, uint64_t generation);

/* Deletes one key of a dropped generation, or its note. A root's own generation is dropped with
 * it. Returns false if none was left. */
bool hf_writer_reclaim(struct hf_writer *writer);

/* Deletes some of the blocks before the head. Returns false if none was left. */
bool hf_writer_trim(struct hf_writer *writer);

bool hf_writer_is_due(const struct hf_writer *writer); /* Whether it is time to commit. */
void hf_writer_commit(struct hf_writer *writer);       /* And begins the next transaction. */
