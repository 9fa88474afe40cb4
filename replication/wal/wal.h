/* The write log: a member's durable entries, and its vote.
 *
 * Changes are queued in memory and carried out, in order, by a writer thread that syncs once for
 * everything that was flushed during its previous sync. Reads see every queued change at once.
 * A write that finds no room waits for it. Any other failure, and any failed sync, is final:
 * nothing is retried, and nothing more is reported synced.
 *
 * Threads: one thread makes every call. Only open and close wait for a sync; a read of old entries
 * may wait for the disk. */
#pragma once

#include "base/error.h"
#include "base/timings.h"
#include "proto/entry.h"
#include "proto/limits.h"

struct hf_wal;

struct hf_wal_vote {
    uint64_t epoch;
    char member[HF_NAME_SIZE]; /* Empty if it has not voted in that epoch. */
};

struct hf_wal_options {
    const char *path;     /* A directory of the log's own, which is created if it is missing. */
    size_t segment_size;  /* It may differ from one open to the next. */
    size_t spare_limit;   /* Released segments that are kept for reuse; the rest are deleted. */
    size_t reserve_count; /* Spares whose blocks are set aside, for when the disk fills. */
    /* The newest entry whose effects are durable elsewhere, or {0, 0}. Entries up to it are not
     * verified at open. A log that ends before it, or disagrees with it, restarts after it. */
    struct hf_position checkpoint;
    /* Called on the writer thread whenever hf_wal_poll() has news, until close returns. */
    void (*wake)(void *context);
    void *context;
};

/* Recovers the log; whatever it then holds is synced. Cuts a tail only if a crash can have torn it:
 * other damage after the checkpoint is HF_CORRUPT, and a newer format HF_INCOMPATIBLE.
 * A checkpoint that is before the log's base, or has no log at all beside it, is HF_CORRUPT too.
 * On HF_OK the caller owns *wal. */
enum hf_status hf_wal_open(const struct hf_wal_options *options, struct hf_wal **wal,
                           struct hf_error *err);
void hf_wal_close(struct hf_wal *wal); /* Syncs what is queued, given room. Accepts NULL. */

/* The log holds the entries after hf_wal_base(), up to hf_wal_last_index(). */
struct hf_position hf_wal_base(const struct hf_wal *wal);
uint64_t hf_wal_last_index(const struct hf_wal *wal);

/* The vote that open found. */
struct hf_wal_vote hf_wal_recovered_vote(const struct hf_wal *wal);

/* The first held entry of each epoch, oldest first, as open found them. Borrowed until close. */
const struct hf_position *hf_wal_recovered_epochs(const struct hf_wal *wal, size_t *count);

/* Copies a well-formed run that starts right after the last entry. */
void hf_wal_append(struct hf_wal *wal, struct hf_slice run);

/* Drops the entries after `last_kept`, which is held or is the base. */
void hf_wal_cut(struct hf_wal *wal, struct hf_position last_kept);

/* Drops every entry: a full copy that ends at `base` is durable elsewhere. */
void hf_wal_restart(struct hf_wal *wal, struct hf_position base);

/* Saved after every earlier change is synced, and before any later one is written. */
void hf_wal_save_vote(struct hf_wal *wal, const struct hf_wal_vote *vote);

/* Work of the caller's for the writer thread. If it fails, so does the log. */
struct hf_wal_errand {
    enum hf_status (*run)(void *context, struct hf_error *err);
    void *context;
};

/* The errand is over before any later change is begun. After HF_FULL it is run again. */
void hf_wal_interpose(struct hf_wal *wal, struct hf_wal_errand errand);

/* Hands the queued changes to the writer. Cheap when there are none. */
void hf_wal_flush(struct hf_wal *wal);

/* For an owner that waits for entries to be written, and not synced: `wake` is then also called
 * after each write, and syncs, which hold up writes, are some milliseconds apart. Off at first. */
void hf_wal_favour_writes(struct hf_wal *wal, bool wanted);

/* Releases the oldest segments, never past `checkpoint_index`: all that hold nothing after
 * `unwanted_index`, and then more while those wholly behind the checkpoint exceed `retain_bytes`.
 * Moves the base at once, and past any entry up to the checkpoint that a read has found damaged.
 * The files follow after the next flush. Cheap when there is nothing to release. */
void hf_wal_release(struct hf_wal *wal, uint64_t checkpoint_index, uint64_t unwanted_index,
                    uint64_t retain_bytes);

/* While the disk is nearly full: keeps no spares but the reserve. Cheap when nothing changes. */
void hf_wal_economise(struct hf_wal *wal, bool wanted);

/* About the log as it is now: work that a later cut or restart undid is not counted. */
struct hf_wal_progress {
    uint64_t written_index; /* In the file: it survives the end of this process. */
    uint64_t synced_index;  /* On the disk: it survives a power cut. */
    bool vote_saved;        /* The newest vote is on the disk. */
    bool is_short;          /* The writer waits for room, or has begun the last of its reserve. */
};

/* HF_IO once the writer has failed: the member must stop. */
enum hf_status hf_wal_poll(struct hf_wal *wal, struct hf_wal_progress *progress,
                           struct hf_error *err);

/* A reading of the writer's pulse (base/pulse.h). */
uint64_t hf_wal_pulse(const struct hf_wal *wal);

/* Of every sync of entries since it was opened. */
struct hf_timings hf_wal_sync_timings(const struct hf_wal *wal);

/* Bytes appended and not yet written, as of the last poll. The caller bounds them. */
size_t hf_wal_backlog(const struct hf_wal *wal);

/* Where a reader left off, so that reading on from there needs no search. Zero it to begin.
 * It owns nothing and is only a hint, so no change to the log invalidates it. */
struct hf_wal_cursor {
    uint64_t segment_id;
    uint64_t index;
    uint64_t offset;
};

/* Gives a run from the held entry `first_index`: at least that entry, and then as many as are at
 * hand within `byte_limit`. *run is borrowed until the next call on `wal`. Recent entries come
 * from memory; others are verified as they are read, and damage is HF_CORRUPT. */
enum hf_status hf_wal_read(struct hf_wal *wal, struct hf_wal_cursor *cursor, uint64_t first_index,
                           size_t byte_limit, struct hf_slice *run, struct hf_error *err);
