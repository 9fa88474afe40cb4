#include "server/front/waiters.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define SIZE_LIMIT (16 * HF_MIB)

enum {
    COUNT_LIMIT = 16384
};

static struct hf_list *line_of(struct hf_waiters *waiters, uint64_t topic)
{
    return &waiters->of_topic[topic % HF_WAITER_BUCKETS];
}

static struct hf_list *bucket_of(struct hf_waiters *waiters, uint64_t connection)
{
    return &waiters->of_connection[connection % HF_WAITER_BUCKETS];
}

void hf_waiters_init(struct hf_waiters *waiters)
{
    waiters->count = waiters->size = 0;
    waiters->due_us = UINT64_MAX;
    hf_list_init(&waiters->all);
    hf_list_init(&waiters->woken);
    for (size_t i = 0; i < HF_WAITER_BUCKETS; i++) {
        hf_list_init(&waiters->of_topic[i]);
        hf_list_init(&waiters->of_connection[i]);
    }
}

struct hf_waiter *hf_waiters_add(struct hf_waiters *waiters, const struct hf_request *request,
                                 struct hf_tag tag, uint64_t now_us)
{
    struct hf_buffer words = {0};
    hf_words_put(&words, request->words);
    if (waiters->count == COUNT_LIMIT || waiters->size + hf_buffer_size(&words) > SIZE_LIMIT) {
        hf_buffer_free(&words);
        return NULL;
    }
    waiters->count++;
    waiters->size += hf_buffer_size(&words);

    /* Finding who is due means looking at everybody, so that happens on whole milliseconds. */
    uint64_t until_ms = now_us / HF_US_PER_MS + 1 + request->wait_ms;
    struct hf_waiter *waiter = hf_alloc(sizeof(*waiter));
    *waiter = (struct hf_waiter){
        .tag = tag, .request = *request, .words = words, .until_us = until_ms * HF_US_PER_MS};
    waiter->request.words = (struct hf_words){0};
    hf_list_init(&waiter->all);
    hf_list_init(&waiter->of_topic);
    hf_list_init(&waiter->of_connection);
    hf_list_init(&waiter->woken);
    hf_list_add(&waiters->all, &waiter->all);
    hf_list_add(bucket_of(waiters, tag.connection), &waiter->of_connection);
    return waiter;
}

void hf_waiters_park(struct hf_waiters *waiters, struct hf_waiter *waiter, uint64_t topic,
                     uint64_t retry_us)
{
    if (waiter->topic != topic)
        hf_list_remove(&waiter->of_topic);
    waiter->topic = topic;
    hf_list_add(line_of(waiters, topic), &waiter->of_topic);
    hf_list_remove(&waiter->woken);
    waiter->due_us = hf_min(retry_us, waiter->until_us);
    waiters->due_us = hf_min(waiters->due_us, waiter->due_us);
}

static struct hf_waiter *first_of(struct hf_waiters *waiters, uint64_t topic)
{
    HF_LIST_FOR_EACH (link, line_of(waiters, topic)) {
        struct hf_waiter *waiter = HF_CONTAINER_OF(link, struct hf_waiter, of_topic);
        if (waiter->topic == topic)
            return waiter;
    }
    return NULL;
}

void hf_waiters_wake(struct hf_waiters *waiters, uint64_t topic)
{
    struct hf_waiter *first = first_of(waiters, topic);
    if (first != NULL)
        hf_list_add(&waiters->woken, &first->woken);
}

bool hf_waiters_is_first(struct hf_waiters *waiters, const struct hf_waiter *waiter, uint64_t topic)
{
    const struct hf_waiter *first = first_of(waiters, topic);
    return first == NULL || first == waiter;
}

void hf_waiters_wake_copies(struct hf_waiters *waiters, const struct hf_waiter *answered)
{
    const struct hf_client_tag *tag = &answered->request.client_tag;
    if (tag->sequence == 0)
        return;
    HF_LIST_FOR_EACH (link, line_of(waiters, answered->topic)) {
        struct hf_waiter *waiter = HF_CONTAINER_OF(link, struct hf_waiter, of_topic);
        if (memcmp(waiter->request.client_tag.lane, tag->lane, sizeof(tag->lane)) == 0)
            hf_list_add(&waiters->woken, &waiter->woken);
    }
}

void hf_waiters_remove(struct hf_waiters *waiters, struct hf_waiter *waiter)
{
    hf_list_remove(&waiter->all);
    hf_list_remove(&waiter->of_topic);
    hf_list_remove(&waiter->of_connection);
    hf_list_remove(&waiter->woken);
    hf_waiters_wake(waiters, waiter->topic);
    waiters->count--;
    waiters->size -= hf_buffer_size(&waiter->words);
    hf_buffer_free(&waiter->words);
    free(waiter);
}

void hf_waiters_withdraw(struct hf_waiters *waiters, uint64_t boot_id, uint64_t connection)
{
    HF_LIST_FOR_EACH (link, bucket_of(waiters, connection)) {
        struct hf_waiter *waiter = HF_CONTAINER_OF(link, struct hf_waiter, of_connection);
        if (waiter->tag.boot_id == boot_id && waiter->tag.connection == connection)
            hf_waiters_remove(waiters, waiter);
    }
}

void hf_waiters_withdraw_all(struct hf_waiters *waiters, uint64_t boot_id)
{
    HF_LIST_FOR_EACH (link, &waiters->all) {
        struct hf_waiter *waiter = HF_CONTAINER_OF(link, struct hf_waiter, all);
        if (waiter->tag.boot_id == boot_id)
            hf_waiters_remove(waiters, waiter);
    }
}

void hf_waiters_clear(struct hf_waiters *waiters)
{
    HF_LIST_FOR_EACH (link, &waiters->all)
        hf_waiters_remove(waiters, HF_CONTAINER_OF(link, struct hf_waiter, all));
}

static void wake_those_due(struct hf_waiters *waiters, uint64_t now_us)
{
    uint64_t soonest_us = UINT64_MAX;
    HF_LIST_FOR_EACH (link, &waiters->all) {
        struct hf_waiter *waiter = HF_CONTAINER_OF(link, struct hf_waiter, all);
        if (waiter->due_us <= now_us)
            hf_list_add(&waiters->woken, &waiter->woken);
        else
            soonest_us = hf_min(soonest_us, waiter->due_us);
    }
    waiters->due_us = soonest_us;
}

struct hf_waiter *hf_waiters_next(struct hf_waiters *waiters, uint64_t now_us)
{
    if (now_us >= waiters->due_us)
        wake_those_due(waiters, now_us);
    if (hf_list_is_empty(&waiters->woken))
        return NULL;
    return HF_CONTAINER_OF(waiters->woken.next, struct hf_waiter, woken);
}

uint64_t hf_waiters_due_us(const struct hf_waiters *waiters)
{
    return hf_list_is_empty(&waiters->woken) ? waiters->due_us : 0;
}
