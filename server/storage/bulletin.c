#include "server/storage/bulletin.h"

/* The store takes them in every pass, so this is reached only if its thread stands still. */
#define NOTES_SIZE_LIMIT (8 * HF_MIB)

void hf_bulletin_init(struct hf_bulletin *bulletin)
{
    *bulletin = (struct hf_bulletin){0};
    pthread_mutex_init(&bulletin->mutex, NULL);
}

void hf_bulletin_free(struct hf_bulletin *bulletin)
{
    hf_buffer_free(&bulletin->news.notes);
    pthread_mutex_destroy(&bulletin->mutex);
}

void hf_bulletin_subscribe(struct hf_bulletin *bulletin, const struct hf_hash_secret *secret)
{
    bulletin->secret = secret;
}

void hf_bulletin_draft(const struct hf_bulletin *bulletin, struct hf_buffer *draft,
                       struct hf_slice stored, const struct hf_key_record *record)
{
    if (bulletin->secret == NULL)
        return;
    uint64_t hash = hf_name_of(bulletin->secret, stored, (struct hf_slice){0}).hash;
    struct hf_key_note note = hf_key_note_of(hash, record);
    hf_buffer_append(draft, hf_slice_of(&note, sizeof(note)));
}

void hf_bulletin_post(struct hf_bulletin *bulletin, struct hf_buffer *draft)
{
    if (hf_buffer_size(draft) == 0)
        return;
    struct hf_news *news = &bulletin->news;
    pthread_mutex_lock(&bulletin->mutex);
    if (hf_buffer_size(&news->notes) >= NOTES_SIZE_LIMIT) {
        hf_buffer_clear(&news->notes);
        news->has_gap = true;
    }
    hf_buffer_append(&news->notes, hf_buffer_view(draft));
    atomic_store(&bulletin->has_news, true);
    pthread_mutex_unlock(&bulletin->mutex);
    hf_buffer_clear(draft);
}

bool hf_bulletin_take(struct hf_bulletin *bulletin, struct hf_news *news)
{
    if (!atomic_load(&bulletin->has_news))
        return false;
    pthread_mutex_lock(&bulletin->mutex);
    *news = bulletin->news;
    bulletin->news = (struct hf_news){0};
    atomic_store(&bulletin->has_news, false);
    pthread_mutex_unlock(&bulletin->mutex);
    return true;
}
