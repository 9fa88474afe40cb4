#include "server/storage/checkpointer.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define TRIM_EVERY_US (1000 * HF_US_PER_MS)

enum {
    /* Behind the loop and the log, yet with a quarter of a core that another process wants. */
    NICENESS = 5,
    MEASURE_EVERY_MS = 100,
    RETRY_AFTER_MS = 500, /* Of work that found no room. */
};

/* What the store has asked for, in the order in which it is done. */
struct orders {
    struct hf_disk *next_disk;
    struct hf_layer *retired;
    const struct hf_layer *batch;
};

struct hf_checkpointer {
    pthread_t thread;

    /* The thread's own, but for the atomics. The store reads the fault once `failed` is set. */
    struct hf_workshop shop;
    const struct hf_layer *batch; /* Until it is written. */
    bool untidy;
    struct hf_slabs *slabs;
    uint64_t next_trim_us;

    atomic_bool failed;
    atomic_bool written;

    pthread_mutex_t mutex;
    pthread_cond_t ordered;
    struct orders orders; /* Under the mutex. */
};

static bool is_empty(const struct orders *orders)
{
    return orders->next_disk == NULL && orders->retired == NULL && orders->batch == NULL;
}

static struct orders await_orders(struct hf_checkpointer *checkpointer)
{
    struct hf_workshop *shop = &checkpointer->shop;
    bool is_starved = atomic_load(&shop->is_starved);
    struct timespec deadline = hf_wait_deadline(is_starved ? RETRY_AFTER_MS : MEASURE_EVERY_MS);
    hf_pulse_rest(&shop->pulse);
    pthread_mutex_lock(&checkpointer->mutex);
    bool is_due = checkpointer->untidy && !is_starved;
    while (!is_due && is_empty(&checkpointer->orders) && !atomic_load(&shop->stop))
        is_due = pthread_cond_clockwait(&checkpointer->ordered, &checkpointer->mutex,
                                        CLOCK_MONOTONIC, &deadline) == ETIMEDOUT;
    struct orders orders = checkpointer->orders;
    checkpointer->orders = (struct orders){0};
    pthread_mutex_unlock(&checkpointer->mutex);
    return orders;
}

static void discard_old(struct hf_checkpointer *checkpointer, struct orders orders)
{
    if (orders.next_disk != NULL) {
        hf_disk_release(checkpointer->shop.disk);
        checkpointer->shop.disk = orders.next_disk;
        checkpointer->shop.gauge.has_no_holes = false;
        checkpointer->shop.lap = (struct hf_lap){0};
    }
    while (orders.retired != NULL) {
        struct hf_layer *layer = orders.retired;
        orders.retired = layer->next_retired;
        hf_layer_free(layer);
    }
}

static void give_memory_back(struct hf_checkpointer *checkpointer)
{
    uint64_t now_us = hf_clock_us();
    if (now_us < checkpointer->next_trim_us)
        return;
    checkpointer->next_trim_us = now_us + TRIM_EVERY_US;
    if (hf_slabs_trim(checkpointer->slabs) > 0)
        malloc_trim(0); /* The same load has left its mark on the heap. */
}

static void write_or_tidy(struct hf_checkpointer *checkpointer)
{
    struct hf_workshop *shop = &checkpointer->shop;
    if (checkpointer->batch != NULL)
        hf_batch_write(shop, checkpointer->batch);
    else if (checkpointer->untidy || hf_batch_is_urgent(&shop->gauge))
        checkpointer->untidy = hf_batch_tidy(shop);

    bool is_starved = shop->fault.status == HF_FULL;
    atomic_store(&shop->is_starved, is_starved);
    if (is_starved) {
        shop->fault.status = HF_OK;
        checkpointer->untidy = true;
    } else if (checkpointer->batch != NULL && !hf_faulted(&shop->fault) &&
               !atomic_load(&shop->stop)) {
        checkpointer->batch = NULL;
        checkpointer->untidy = true;
        atomic_store(&checkpointer->written, true);
        hf_wake(shop->waker);
    }
}

static void work(struct hf_checkpointer *checkpointer)
{
    struct hf_workshop *shop = &checkpointer->shop;
    hf_pulse_beat(&shop->pulse);
    write_or_tidy(checkpointer);
    hf_pulse_beat(&shop->pulse);
    if (!hf_faulted(&shop->fault))
        hf_gauge_update(&shop->gauge, shop->disk, &shop->fault);
    if (!hf_faulted(&shop->fault))
        return;
    checkpointer->untidy = false;
    atomic_store(&checkpointer->failed, true);
    hf_wake(shop->waker);
}

static void *run(void *argument)
{
    struct hf_checkpointer *checkpointer = argument;
    (void)!nice(NICENESS); /* Of this thread alone, on Linux. It works without. */
    for (;;) {
        struct orders orders = await_orders(checkpointer);
        discard_old(checkpointer, orders);
        if (atomic_load(&checkpointer->shop.stop))
            return NULL;
        if (orders.batch != NULL)
            checkpointer->batch = orders.batch;
        if (!hf_faulted(&checkpointer->shop.fault))
            work(checkpointer);
        give_memory_back(checkpointer);
    }
}

static void destroy(struct hf_checkpointer *checkpointer)
{
    discard_old(checkpointer, checkpointer->orders);
    hf_disk_release(checkpointer->shop.disk);
    pthread_cond_destroy(&checkpointer->ordered);
    pthread_mutex_destroy(&checkpointer->mutex);
    free(checkpointer);
}

struct hf_checkpointer *hf_checkpointer_start(struct hf_disk *disk, struct hf_slabs *slabs,
                                              uint64_t reserve_size, struct hf_waker waker,
                                              struct hf_fault *fault)
{
    struct hf_checkpointer *checkpointer = hf_alloc(sizeof(*checkpointer));
    checkpointer->shop.waker = waker;
    checkpointer->slabs = slabs;
    checkpointer->shop.disk = hf_disk_share(disk);
    checkpointer->untidy = true;
    pthread_mutex_init(&checkpointer->mutex, NULL);
    pthread_cond_init(&checkpointer->ordered, NULL);
    checkpointer->shop.gauge.reserve_size = reserve_size;
    hf_gauge_update(&checkpointer->shop.gauge, disk, fault);
    if (!hf_faulted(fault) &&
        hf_thread_start(&checkpointer->thread, "checkpointer", run, checkpointer, fault))
        return checkpointer;
    destroy(checkpointer);
    return NULL;
}

static struct orders *open_orders(struct hf_checkpointer *checkpointer)
{
    pthread_mutex_lock(&checkpointer->mutex);
    return &checkpointer->orders;
}

static void send_orders(struct hf_checkpointer *checkpointer)
{
    pthread_mutex_unlock(&checkpointer->mutex);
    pthread_cond_signal(&checkpointer->ordered);
}

void hf_checkpointer_stop(struct hf_checkpointer *checkpointer)
{
    if (checkpointer == NULL)
        return;
    open_orders(checkpointer);
    atomic_store(&checkpointer->shop.stop, true);
    send_orders(checkpointer);
    pthread_join(checkpointer->thread, NULL);
    destroy(checkpointer);
}

void hf_checkpointer_write(struct hf_checkpointer *checkpointer, const struct hf_layer *layer)
{
    atomic_store(&checkpointer->shop.written_count, 0);
    atomic_store(&checkpointer->shop.tempo, HF_TEMPO_STEADY);
    open_orders(checkpointer)->batch = layer;
    send_orders(checkpointer);
}

void hf_checkpointer_set_tempo(struct hf_checkpointer *checkpointer, enum hf_tempo tempo)
{
    atomic_store(&checkpointer->shop.tempo, tempo);
}

bool hf_checkpointer_poll(struct hf_checkpointer *checkpointer, struct hf_fault *fault)
{
    if (atomic_load(&checkpointer->failed) && !hf_faulted(fault))
        *fault = checkpointer->shop.fault;
    return atomic_exchange(&checkpointer->written, false);
}

const struct hf_workshop *hf_checkpointer_shop(const struct hf_checkpointer *checkpointer)
{
    return &checkpointer->shop;
}

void hf_checkpointer_retire(struct hf_checkpointer *checkpointer, struct hf_layer *layer)
{
    if (layer == NULL)
        return;
    struct orders *orders = open_orders(checkpointer);
    layer->next_retired = orders->retired;
    orders->retired = layer;
    send_orders(checkpointer);
}

void hf_checkpointer_switch(struct hf_checkpointer *checkpointer, struct hf_disk *disk)
{
    struct orders *orders = open_orders(checkpointer);
    struct hf_disk *never_used = orders->next_disk;
    orders->next_disk = hf_disk_share(disk);
    send_orders(checkpointer);
    hf_disk_release(never_used);
}
