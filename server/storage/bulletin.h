/* The changes that a disk's writer has committed to `keys`, on their way to the store's key cache.
 * Threads: the writer's drafts and posts, and the store's takes. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/storage/key_cache.h"
#include "server/storage/name.h"

struct hf_news {
    struct hf_buffer notes; /* Each a struct hf_key_note, oldest first. */
    bool has_gap;           /* Too many piled up, and some from before these were dropped. */
};

/* The fields are private. */
struct hf_bulletin {
    const struct hf_hash_secret *secret; /* NULL while nobody has subscribed. */
    atomic_bool has_news;
    pthread_mutex_t mutex;
    struct hf_news news; /* Under the mutex. */
};

void hf_bulletin_init(struct hf_bulletin *bulletin);
void hf_bulletin_free(struct hf_bulletin *bulletin);

/* Call while the disk has no writer. `secret` must outlive every later one. */
void hf_bulletin_subscribe(struct hf_bulletin *bulletin, const struct hf_hash_secret *secret);

/* Adds a note to the writer's own `draft`. `record` is NULL for a key that it deletes. */
void hf_bulletin_draft(const struct hf_bulletin *bulletin, struct hf_buffer *draft,
                       struct hf_slice stored, const struct hf_key_record *record);

/* Call once the draft's changes have committed. Empties it. */
void hf_bulletin_post(struct hf_bulletin *bulletin, struct hf_buffer *draft);

/* Returns false if nothing was posted since the last call. Otherwise the caller owns the notes. */
bool hf_bulletin_take(struct hf_bulletin *bulletin, struct hf_news *news);
