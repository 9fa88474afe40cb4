/* A member's data directory: its lock, and the identity that ties it to one member of one group.
 * Threads: one. Every call blocks. */
#pragma once

#include "server/config/config.h"

struct hf_data_dir {
    int fd;               /* Holds the lock. */
    uint64_t incarnation; /* Drawn when the directory was first used. Never 0. */
    bool is_refilling;    /* It gave up its data, and has not had a seat since. */
    char log_path[PATH_MAX];
    char store_path[PATH_MAX];
};

/* Locks the directory, creating it and its identity if it is missing or empty. Refuses one that is
 * in use, belongs to another member, group or program, or has a newer format; one that has
 * lost a part, unless it can refill; under HF_TASK_INIT, one that has an identity; and otherwise,
 * for a lone member beyond loopback, one that has none. The message names the cause and the remedy.
 * On HF_OK both subdirectories exist, and the caller ends it with hf_data_dir_close(). */
enum hf_status hf_data_dir_open(const struct hf_config *config, struct hf_data_dir *dir,
                                struct hf_error *err);
void hf_data_dir_close(struct hf_data_dir *dir);

/* Whether damage is to be mended from the other members: they have all that this one acknowledged,
 * and --repair allows it. If not, the second says what an operator can do. */
bool hf_data_dir_can_refill(const struct hf_config *config, const struct hf_data_dir *dir);
const char *hf_data_dir_remedy(const struct hf_config *config, const struct hf_data_dir *dir);

/* Sets the identity, the log and the store aside, none of which may be open, and makes new ones
 * under a new incarnation. If a crash interrupts this, the next open finishes it. */
enum hf_status hf_data_dir_start_over(const struct hf_config *config, struct hf_data_dir *dir,
                                      const char *reason, struct hf_error *err);

/* The member has a seat again. Waits for no sync. */
void hf_data_dir_end_refill(const struct hf_data_dir *dir);

/* For a check: takes an existing data directory that no member is using, and changes nothing.
 * `incarnation` stays 0. On HF_OK the caller ends it with hf_data_dir_close(). */
enum hf_status hf_data_dir_open_to_read(const char *path, struct hf_data_dir *dir,
                                        struct hf_error *err);

/* That the identity and its copy are sound and agree, and that no part is missing. Threads: any. */
enum hf_status hf_data_dir_verify(const struct hf_data_dir *dir, struct hf_error *err);

/* False after --init alone: the log and the store have no files yet. */
bool hf_data_dir_has_run(const struct hf_data_dir *dir);
