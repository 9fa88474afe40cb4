/* Looks inside the files of a rig. Its store is closed, unless a comment says otherwise. */
#pragma once

#include "rig.h"

struct audit {
    size_t key_count; /* Flushed ones that are yet to be reclaimed included. */
    uint64_t live_size;
    uint64_t head;
    uint64_t tail;
};

/* Reads every record, and checks the saved accounts against them. */
struct audit files_audit(const struct rig *rig);

/* For an open store: makes a checkpoint, and waits until the file has just so many keys and
 * elements. Each look restarts the store, so reclaiming must also resume. */
void files_await_key_count(struct rig *rig, size_t count);

void files_set_format(const struct rig *rig, uint32_t version);
void files_delete_last_key(const struct rig *rig);
void files_put_note(const struct rig *rig, uint64_t generation,
                    struct hf_slice note); /* In `dropped`. */

/* Flips a bit `offset` bytes after each place where the data file has `text`. */
void files_flip_bit(const struct rig *rig, const char *text, size_t offset);

/* These accept an open store. */
int files_open(const struct rig *rig, const char *name); /* The caller closes it. */
size_t files_data_size(const struct rig *rig);
size_t files_count(const struct rig *rig);
void files_resize(const struct rig *rig, const char *name,
                  size_t size); /* Creates it if need be. */
