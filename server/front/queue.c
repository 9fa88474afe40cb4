#include "server/front/queue.h"

#include <stdlib.h>

#include "base/memory.h"

#define KEPT_CAPACITY (64 * HF_KIB)

void hf_queue_free(struct hf_queue *queue)
{
    free(queue->ring);
    hf_buffer_free(&queue->words);
    hf_buffer_free(&queue->replies);
}

size_t hf_queue_footprint(const struct hf_queue *queue)
{
    return queue->capacity * sizeof(*queue->ring) + queue->words.capacity + queue->replies.capacity;
}

void hf_queue_trim(struct hf_queue *queue)
{
    if (queue->first != queue->end)
        return;
    hf_queue_free(queue);
    queue->ring = NULL;
    queue->capacity = 0;
}

static struct hf_slice part_of(const struct hf_buffer *buffer, size_t offset, size_t size)
{
    HF_ASSERT(size == 0 ||
              (hf_buffer_data(buffer) != NULL && offset + size <= hf_buffer_size(buffer)));
    return size == 0 ? (struct hf_slice){0} : hf_slice_of(hf_buffer_data(buffer) + offset, size);
}

struct hf_slice hf_queue_words(const struct hf_queue *queue, const struct hf_pending *pending)
{
    return part_of(&queue->words, pending->words.offset - queue->words_dropped,
                   pending->words.size);
}

struct hf_slice hf_queue_reply(const struct hf_queue *queue, const struct hf_pending *pending)
{
    return part_of(&queue->replies, pending->reply.offset, pending->reply.size);
}

void hf_queue_set_reply(struct hf_queue *queue, struct hf_pending *pending, struct hf_slice reply)
{
    queue->reply_bytes += reply.size - pending->reply.size;
    pending->reply = (struct hf_span){hf_buffer_size(&queue->replies), reply.size};
    hf_buffer_append(&queue->replies, reply);
}

static void grow(struct hf_queue *queue)
{
    struct hf_queue grown = {.capacity = hf_max(queue->capacity * 2, 2)};
    grown.ring = hf_alloc(grown.capacity * sizeof(*grown.ring));
    for (uint64_t sequence = queue->first; sequence < queue->end; sequence++)
        *hf_queue_at(&grown, sequence) = *hf_queue_at(queue, sequence);
    free(queue->ring);
    queue->ring = grown.ring;
    queue->capacity = grown.capacity;
}

struct hf_pending *hf_queue_push(struct hf_queue *queue, const struct hf_request *request)
{
    if (queue->end - queue->first == queue->capacity)
        grow(queue);
    struct hf_pending *pending = hf_queue_at(queue, queue->end++);
    *pending = (struct hf_pending){0};
    if (request == NULL)
        return pending;
    pending->request = *request;
    pending->request.words = (struct hf_words){0};
    size_t size_before = hf_buffer_size(&queue->words);
    hf_words_put(&queue->words, request->words);
    pending->words = (struct hf_span){queue->words_dropped + size_before,
                                      hf_buffer_size(&queue->words) - size_before};
    return pending;
}

/* Replies arrive in any order, so the dead ones are squeezed out once they outweigh the live. */
static void compact_replies(struct hf_queue *queue)
{
    if (queue->reply_bytes == 0) {
        hf_buffer_clear(&queue->replies);
        hf_buffer_shrink(&queue->replies, KEPT_CAPACITY);
    }
    if (hf_buffer_size(&queue->replies) <= 2 * queue->reply_bytes + KEPT_CAPACITY)
        return;
    struct hf_buffer live = {0};
    for (uint64_t sequence = queue->first; sequence < queue->end; sequence++) {
        struct hf_pending *pending = hf_queue_at(queue, sequence);
        struct hf_slice reply = hf_queue_reply(queue, pending);
        pending->reply.offset = hf_buffer_size(&live);
        hf_buffer_append(&live, reply);
    }
    hf_buffer_free(&queue->replies);
    queue->replies = live;
}

void hf_queue_pop(struct hf_queue *queue)
{
    const struct hf_pending *head = hf_queue_at(queue, queue->first++);
    queue->words_dropped += head->words.size;
    hf_buffer_consume(&queue->words, head->words.size);
    hf_buffer_shrink(&queue->words, KEPT_CAPACITY);
    queue->reply_bytes -= head->reply.size;
    compact_replies(queue);
}
