#include "client/pool.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

struct waiter {
    struct hf_list link;
    pthread_cond_t served;
    struct hf_berth *berth;
};

void hf_pool_init(struct hf_pool *pool, size_t limit)
{
    *pool = (struct hf_pool){.room = limit};
    pthread_mutex_init(&pool->lock, NULL);
    hf_list_init(&pool->queue);
}

void hf_pool_destroy(struct hf_pool *pool)
{
    while (pool->newest != NULL) {
        struct hf_berth *berth = pool->newest;
        pool->newest = berth->older;
        hf_uplink_close(&berth->uplink);
        hf_arena_free(&berth->arena);
        free(berth);
    }
    pthread_mutex_destroy(&pool->lock);
}

void hf_pool_abandon(struct hf_pool *pool)
{
    for (struct hf_berth *berth = pool->newest; berth != NULL; berth = berth->older) {
        if (berth->uplink.stage != HF_UPLINK_CLOSED)
            close(berth->uplink.tcp.fd);
    }
}

/* A condition variable cannot wait on the clock that deadlines use. */
static struct timespec monotonic_after(uint64_t wait_us)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t at_us = (uint64_t)now.tv_sec * HF_US_PER_S + (uint64_t)now.tv_nsec / 1000 + wait_us;
    return (struct timespec){(time_t)(at_us / HF_US_PER_S), (long)(at_us % HF_US_PER_S * 1000)};
}

static struct hf_berth *await_turn(struct hf_pool *pool, uint64_t deadline_us)
{
    struct waiter waiter = {.berth = NULL};
    pthread_cond_init(&waiter.served, NULL);
    hf_list_init(&waiter.link);
    hf_list_add(&pool->queue, &waiter.link);
    uint64_t now_us;
    while (waiter.berth == NULL && (now_us = hf_clock_us()) < deadline_us) {
        struct timespec until = monotonic_after(deadline_us - now_us);
        pthread_cond_clockwait(&waiter.served, &pool->lock, CLOCK_MONOTONIC, &until);
    }
    hf_list_remove(&waiter.link);
    pthread_cond_destroy(&waiter.served);
    return waiter.berth;
}

struct hf_berth *hf_pool_take(struct hf_pool *pool, uint64_t deadline_us, uint64_t *now_us)
{
    pthread_mutex_lock(&pool->lock);
    struct hf_berth *berth = pool->free;
    if (berth != NULL) {
        pool->free = berth->next_free;
    } else if (pool->room > 0) {
        pool->room--;
        berth = hf_alloc(sizeof(*berth));
        berth->older = pool->newest;
        pool->newest = berth;
    } else {
        berth = await_turn(pool, deadline_us);
        *now_us = hf_clock_us();
    }
    pthread_mutex_unlock(&pool->lock);
    return berth;
}

void hf_pool_give_back(struct hf_pool *pool, struct hf_berth *berth)
{
    hf_uplink_trim(&berth->uplink);
    pthread_mutex_lock(&pool->lock);
    if (hf_list_is_empty(&pool->queue)) {
        berth->next_free = pool->free;
        pool->free = berth;
    } else {
        struct waiter *first = HF_CONTAINER_OF(hf_list_pop(&pool->queue), struct waiter, link);
        first->berth = berth;
        pthread_cond_signal(&first->served);
    }
    pthread_mutex_unlock(&pool->lock);
}
