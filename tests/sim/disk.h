/* A member's data directory, with the semantics of replication/wal/wal.h: changes are queued, then
 * written, then synced, in order. It keeps no time; its owner says when the writer moves. */
#pragma once

#include "history.h"
#include "replication/core/replica.h"

/* The log and the vote at one moment. */
struct sim_image {
    struct sim_entry *base;
    struct sim_entry *last;
    struct hf_vote vote;
};

struct sim_disk {
    uint64_t incarnation;
    bool joining;                 /* It knows that the group exists. */
    struct sim_entry *checkpoint; /* Durable as soon as it is set. */
    struct sim_image current;     /* With every queued change. */
    struct sim_image synced;
    struct hf_buffer queue; /* The changes since `synced`, oldest first. */
    size_t written_count;   /* So many of them are in the file. */
};

/* Starts empty. The caller ends it with disk_free(). */
void disk_init(struct sim_disk *disk, uint64_t incarnation, struct sim_entry *origin);
void disk_free(struct sim_disk *disk);

void disk_append(struct sim_disk *disk, struct sim_entry *entry);
void disk_cut(struct sim_disk *disk, struct sim_entry *last_kept);
void disk_restart(struct sim_disk *disk, struct sim_entry *base);
void disk_release(struct sim_disk *disk, struct sim_entry *base);
void disk_save_vote(struct sim_disk *disk, const struct hf_vote *vote);

bool disk_is_busy(const struct sim_disk *disk);
void disk_work(struct sim_disk *disk); /* Writes a batch, or syncs the one that it wrote. */
struct hf_disk_report disk_report(const struct sim_disk *disk);

/* Whether the entry would survive a power cut now, in the log or in the checkpoint. */
bool disk_holds(const struct sim_disk *disk, const struct sim_entry *entry);

/* Each returns the number of changes that were lost. The end of the process keeps what was written
 * and perhaps a little more; a power cut keeps what was synced and some prefix of the rest. */
size_t disk_lose_process(struct sim_disk *disk, uint64_t *prng);
size_t disk_lose_power(struct sim_disk *disk, uint64_t *prng);

/* Syncs what survived. Returns true if the log had to restart after the checkpoint. */
bool disk_open(struct sim_disk *disk);
