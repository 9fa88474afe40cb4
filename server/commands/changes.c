/* HF.CHANGES place [WAIT ms]. A place is the u64 id of the ring's run, and then a u64 count of the
 * topics that the reader has had. */
#include "server/commands/changes.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/random.h"
#include "proto/topic.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"

enum {
    RING_SIZE = 1 << 16,
    PLACE_SIZE = 2 * sizeof(uint64_t),
};

struct hf_changes {
    uint64_t run;      /* Random, so that no other member or epoch knows a place. 0 while unread. */
    uint64_t end;      /* How many topics have been added. */
    uint64_t read_end; /* What that was at the last reading. */
    char (*ring)[sizeof(uint64_t)]; /* As they are sent. */
};

struct hf_changes *hf_changes_create(void)
{
    return hf_alloc(sizeof(struct hf_changes));
}

void hf_changes_free(struct hf_changes *changes)
{
    free(changes->ring);
    free(changes);
}

bool hf_changes_wants(const struct hf_changes *changes, unsigned database)
{
    return changes->run != 0 && (database < HF_DATABASE_COUNT || database == HF_SHELF_SESSIONS);
}

void hf_changes_add(struct hf_changes *changes, uint64_t topic)
{
    hf_store_u64(changes->ring[changes->end++ % RING_SIZE], topic);
    if (changes->end - changes->read_end > RING_SIZE)
        hf_changes_reset(changes); /* Every reader has fallen behind, or left. */
}

void hf_changes_reset(struct hf_changes *changes)
{
    changes->run = 0;
}

static void note_reader(struct hf_changes *changes)
{
    if (changes->ring == NULL)
        changes->ring = hf_alloc(RING_SIZE * sizeof(*changes->ring));
    if (changes->run == 0)
        changes->run = hf_random_id();
    changes->read_end = changes->end;
}

/* Returns false if the ring does not hold all that came after the place. */
static bool find_place(const struct hf_changes *changes, struct hf_slice place, uint64_t *start)
{
    if (place.size != PLACE_SIZE || hf_load_u64(place.data) != changes->run)
        return false;
    *start = hf_load_u64(place.data + sizeof(uint64_t));
    return *start <= changes->end && changes->end - *start <= RING_SIZE;
}

static void reply_topics(struct hf_reply *reply, const struct hf_changes *changes, uint64_t start,
                         size_t count)
{
    struct hf_buffer topics = {0};
    for (size_t i = 0; i < count; i++)
        hf_buffer_append(&topics,
                         hf_slice_of(changes->ring[(start + i) % RING_SIZE], sizeof(uint64_t)));
    hf_reply_bulk(reply, hf_buffer_view(&topics));
    hf_buffer_free(&topics);
}

void hf_run_hf_changes(struct hf_call *call)
{
    uint64_t wait_ms;
    if (!hf_read_wait(call, 2, &wait_ms))
        return;
    struct hf_changes *changes = call->host->changes;
    note_reader(changes);
    uint64_t start;
    bool reset = !find_place(changes, hf_word(call, 1), &start);
    if (reset)
        start = changes->end;
    size_t count = hf_min(changes->end - start, HF_CHANGES_PAGE_LIMIT);

    char next[PLACE_SIZE];
    hf_store_u64(next, changes->run);
    hf_store_u64(next + sizeof(uint64_t), start + count);
    hf_reply_array(call->reply, 3);
    hf_reply_bulk(call->reply, hf_slice_of(next, sizeof(next)));
    hf_reply_integer(call->reply, reset);
    reply_topics(call->reply, changes, start, count);
    if (!reset && count == 0)
        call->hope.topic = HF_TOPIC_ANY;
}
