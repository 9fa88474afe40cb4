/* shop-worker: ships the orders that checkouts queue. Run any number, and kill any at any time. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <holdfast/holdfast.h>
#include <jansson.h>

#include "catalog.h"
#include "orders.h"

#define KEEP_SHIPPED_MS (UINT64_C(30) * 24 * 3600 * 1000)

/* Stands for the warehouse. If we die after this, the order comes again, so a real one must be
 * given the order's id, and ignore a repeat. */
static void ship(const char *id)
{
    usleep(50000);
    fprintf(stderr, "shipping %s\n", id);
}

/* What shares a batch with the acknowledgement happens exactly once: if our lease has lapsed, and
 * the order is another worker's by now, all of it is refused. */
static enum hf_status record(struct hf_client *store, const struct hf_message *message,
                             const char *id, const json_t *items, struct hf_error *err)
{
    struct hf_batch *batch = hf_batch_create();
    hf_batch_queue_ack(batch, hf_text(ORDER_QUEUE), hf_text(message->receipt));
    char key[128];
    snprintf(key, sizeof(key), SHIPPED_PREFIX "%s", id);
    struct hf_write_options kept = {.size = sizeof(kept), .ttl_ms = KEEP_SHIPPED_MS};
    hf_batch_set(batch, hf_text(key), message->body, &kept);
    for (size_t i = 0; i < CATALOG_SIZE; i++) {
        json_int_t quantity = json_integer_value(json_object_get(items, catalog[i].id));
        snprintf(key, sizeof(key), SOLD_PREFIX "%s", catalog[i].id);
        if (quantity > 0)
            hf_batch_increment(batch, hf_text(key), quantity, NULL);
    }
    enum hf_status status = hf_batch_run(store, batch, NULL, NULL, err);
    hf_batch_free(batch);
    return status;
}

static enum hf_status process(struct hf_client *store, const struct hf_message *message,
                              struct hf_error *err)
{
    json_t *order = json_loadb(message->body.data, message->body.size, 0, NULL), *items;
    const char *id;
    enum hf_status status;
    if (json_unpack(order, "{ss, so}", "id", &id, "items", &items) == 0) {
        ship(id);
        status = record(store, message, id, items, err);
    } else {
        /* After the queue's last attempt it is a dead letter, for somebody to look at. */
        fprintf(stderr, "message %s is no order\n", message->id);
        status =
            hf_queue_nack(store, hf_text(ORDER_QUEUE), hf_text(message->receipt), 0, NULL, err);
    }
    json_decref(order);
    return status;
}

/* No failure needs repair here: an order that is not acknowledged comes again. */
static void work_a_while(struct hf_client *store)
{
    struct hf_take_options options = {.size = sizeof(options), .wait_ms = 500};
    struct hf_messages *messages = NULL;
    struct hf_error err;
    enum hf_status status = hf_queue_take(store, hf_text(ORDER_QUEUE), &options, &messages, &err);
    if (status == HF_OK && messages->count > 0)
        status = process(store, messages->at[0], &err);
    hf_messages_free(messages);
    if (status != HF_OK) {
        fprintf(stderr, "%s\n", err.message);
        usleep(100000);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3 || strcmp(argv[1], "--store") != 0) {
        fputs("usage: shop-worker --store URL\n", stderr);
        return 2;
    }
    sigset_t stop; /* These wait until the order in hand is done. */
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop, NULL);

    struct hf_client *store;
    struct hf_error err;
    if (hf_client_open(argv[2], NULL, &store, &err) != HF_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    fputs("waiting for orders\n", stderr);
    while (sigtimedwait(&stop, NULL, &(struct timespec){0}) < 0)
        work_a_while(store);
    hf_client_close(store);
    return 0;
}
