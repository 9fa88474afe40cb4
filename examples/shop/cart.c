#include "cart.h"

#include <stdio.h>
#include <stdlib.h>

#include <jansson.h>
#include <sodium.h>

#include "orders.h"

#define ORDER_FIELD "order" /* The id of the last. */
#define CHANGES_FIELD "changes"
#define RECEIPTS 64 /* A ring: change N leaves its receipt in the field "receipt.(N % 64)". */
#define NAME_SIZE 32

static long number_in(const struct hf_session *session, const char *field)
{
    return strtol(session_text(session, field), NULL, 10);
}

long cart_quantity(const struct hf_session *session, const struct product *product)
{
    return number_in(session, product->id);
}

static void draw_nonce(char nonce[CART_NONCE_SIZE])
{
    unsigned char random[CART_NONCE_SIZE / 2];
    randombytes_buf(random, sizeof(random));
    sodium_bin2hex(nonce, CART_NONCE_SIZE, random, sizeof(random));
}

struct cart_stamp cart_new_stamp(const struct hf_session *session)
{
    struct cart_stamp stamp = {.seen = number_in(session, CHANGES_FIELD)};
    draw_nonce(stamp.nonce);
    return stamp;
}

static const char *receipt_field(long change, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "receipt.%ld", change % RECEIPTS);
    return name;
}

static bool has_receipt(const struct hf_session *session, const char *receipt)
{
    char name[NAME_SIZE];
    for (long change = 0; change < RECEIPTS; change++)
        if (strcmp(session_text(session, receipt_field(change, name)), receipt) == 0)
            return true;
    return false;
}

/* The change and its receipt are one atomic step, taken only if the session is still as it was
 * read. So of two copies of a form that race, one gets HF_CONFLICT and then finds the receipt. */
static enum hf_status apply(struct visit *visit, const struct product *product, int delta,
                            const char *receipt)
{
    char name[NAME_SIZE];
    receipt_field(number_in(visit->session, CHANGES_FIELD), name);
    bool any_left = cart_quantity(visit->session, product) + delta > 0;
    struct hf_edit edits[] = {
        {.kind = HF_EDIT_INCREMENT, .name = hf_text(product->id), .delta = delta},
        {.kind = HF_EDIT_INCREMENT, .name = hf_text(CHANGES_FIELD), .delta = 1},
        {.kind = HF_EDIT_SET, .name = hf_text(name), .value = hf_text(receipt)},
    };
    if (!any_left)
        edits[0] = (struct hf_edit){.kind = HF_EDIT_DELETE, .name = hf_text(product->id)};
    struct hf_update_options options = {.size = sizeof(options),
                                        .version = visit->session->version};
    return hf_session_update(visit->store, hf_text(visit->id.text), edits, 3, &options, NULL, NULL,
                             &visit->error);
}

enum hf_status cart_change(struct visit *visit, const struct product *product, int delta,
                           const struct cart_stamp *stamp)
{
    char receipt[64];
    snprintf(receipt, sizeof(receipt), "%s %s %+d", stamp->nonce, product->id, delta);

    /* Each further round means that another change got in, so the stamp ages and the loop ends. */
    while (!has_receipt(visit->session, receipt)) {
        long changes = number_in(visit->session, CHANGES_FIELD);
        if (stamp->seen > changes || stamp->seen < changes - RECEIPTS)
            return HF_CONFLICT;
        if (cart_quantity(visit->session, product) + delta > CART_MAX_QUANTITY)
            return HF_TOO_LARGE;

        enum hf_status status = apply(visit, product, delta, receipt);
        if (status != HF_CONFLICT)
            return status;
        status = visit_load(visit);
        if (status != HF_OK)
            return status;
    }
    return HF_OK;
}

/* One batch, so there is never an order with its cart still full, or an empty cart with no order.
 */
static enum hf_status place_order(struct visit *visit, const char *receipt)
{
    char id[CART_NONCE_SIZE], name[NAME_SIZE];
    draw_nonce(id);
    receipt_field(number_in(visit->session, CHANGES_FIELD), name);
    struct hf_edit edits[3 + CATALOG_SIZE] = {
        {.kind = HF_EDIT_SET, .name = hf_text(ORDER_FIELD), .value = hf_text(id)},
        {.kind = HF_EDIT_INCREMENT, .name = hf_text(CHANGES_FIELD), .delta = 1},
        {.kind = HF_EDIT_SET, .name = hf_text(name), .value = hf_text(receipt)},
    };
    json_t *items = json_object();
    for (size_t i = 0; i < CATALOG_SIZE; i++) {
        edits[3 + i] = (struct hf_edit){.kind = HF_EDIT_DELETE, .name = hf_text(catalog[i].id)};
        long quantity = cart_quantity(visit->session, &catalog[i]);
        if (quantity > 0)
            json_object_set_new(items, catalog[i].id, json_integer(quantity));
    }
    json_t *order = json_pack("{ss, ss, so}", "id", id, "user", visit_user(visit), "items", items);
    char *body = json_dumps(order, JSON_COMPACT);
    if (!body)
        abort(); /* Out of memory. */

    struct hf_update_options options = {.size = sizeof(options),
                                        .version = visit->session->version};
    struct hf_batch *batch = hf_batch_create();
    hf_batch_session_update(batch, hf_text(visit->id.text), edits, 3 + CATALOG_SIZE, &options);
    hf_batch_queue_put(batch, hf_text(ORDER_QUEUE), hf_text(body), NULL);
    enum hf_status status = hf_batch_run(visit->store, batch, NULL, NULL, &visit->error);
    hf_batch_free(batch);
    free(body);
    json_decref(order);
    return status;
}

static bool is_empty(const struct hf_session *session)
{
    for (size_t i = 0; i < CATALOG_SIZE; i++)
        if (cart_quantity(session, &catalog[i]) > 0)
            return false;
    return true;
}

enum hf_status cart_check_out(struct visit *visit, const struct cart_stamp *stamp)
{
    char receipt[64];
    snprintf(receipt, sizeof(receipt), "%s checkout", stamp->nonce);
    while (!has_receipt(visit->session, receipt)) {
        if (stamp->seen != number_in(visit->session, CHANGES_FIELD) || is_empty(visit->session))
            return HF_CONFLICT;
        enum hf_status status = place_order(visit, receipt);
        if (status != HF_CONFLICT)
            return status;
        status = visit_load(visit);
        if (status != HF_OK)
            return status;
    }
    return HF_OK;
}

const char *cart_order_state(struct visit *visit)
{
    const char *id = session_text(visit->session, ORDER_FIELD);
    if (!*id)
        return "";
    char key[64];
    snprintf(key, sizeof(key), SHIPPED_PREFIX "%s", id);
    int64_t ttl_ms;
    enum hf_status status = hf_ttl(visit->store, hf_text(key), NULL, &ttl_ms, NULL);
    if (status == HF_NOT_FOUND)
        return "queued";
    return status == HF_OK ? "shipped" : "";
}
