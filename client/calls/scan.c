#include <stdlib.h>

#include "base/memory.h"
#include "client/op/op.h"
#include "proto/limits.h"

#define PAGE_LIMIT 10000
#define PLACE_WORD 2
#define PLACE_LIMIT (4 * HF_KEY_LIMIT)

struct owned_page {
    struct hf_key_page page;
    struct hf_arena arena;
};

static enum hf_status decode_page(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_values *values = &reply->values;
    struct hf_key_page page = {0};
    hf_values_take_array_of(values, 2);
    page.done = hf_values_take_null(values);
    if (!page.done)
        page.next = hf_values_take_bulk(values);

    page.key_count = hf_values_take_array(values);
    struct hf_slice *keys = hf_arena_alloc(reply->arena, page.key_count * sizeof(*keys));
    for (size_t i = 0; i < page.key_count; i++)
        keys[i] = hf_values_take_bulk(values);
    page.keys = keys;

    /* The caller would go round for ever. */
    bool stuck = !page.done &&
                 (page.next.size == 0 || hf_slice_equal(page.next, hf_op_word(op, PLACE_WORD)));
    if (!hf_values_end(values) || stuck)
        return HF_CORRUPT;

    struct owned_page *owned = hf_alloc(sizeof(*owned));
    *owned = (struct owned_page){page, hf_reply_take_arena(reply)};
    struct hf_key_page ***result = op->state;
    **result = &owned->page;
    return HF_OK;
}

struct hf_op *hf_scan_op(struct hf_slice prefix, struct hf_slice place, size_t count,
                         const struct hf_call_options *options, struct hf_key_page **page)
{
    static const struct hf_op_type type = {.decode = decode_page};
    *page = NULL;
    struct hf_op *op = hf_op_create(&type, &page, sizeof(page));
    hf_op_take_options(op, options);
    if (count < 1 || count > PAGE_LIMIT)
        hf_op_refuse(op, HF_INVALID, "a page of %zu keys is out of range: ask for 1 to %d", count,
                     PAGE_LIMIT);
    if (prefix.size > HF_KEY_LIMIT)
        hf_op_refuse(op, HF_TOO_LARGE, "the prefix has %zu bytes: shorten it to at most %zu",
                     prefix.size, HF_KEY_LIMIT);
    if (place.size > PLACE_LIMIT)
        hf_op_refuse(op, HF_INVALID, "the place is not from a scan: pass a page's `next`");

    hf_op_add_text(op, "HF.SCAN");
    hf_op_add(op, prefix);
    hf_op_add(op, place);
    hf_op_add_u64(op, count);
    return op;
}

enum hf_status hf_scan(struct hf_client *client, struct hf_slice prefix, struct hf_slice place,
                       size_t count, const struct hf_call_options *options,
                       struct hf_key_page **page, struct hf_error *err)
{
    return hf_op_run(client, hf_scan_op(prefix, place, count, options, page), err);
}

void hf_key_page_free(struct hf_key_page *page)
{
    if (page == NULL)
        return;
    struct owned_page *owned = HF_CONTAINER_OF(page, struct owned_page, page);
    hf_arena_free(&owned->arena);
    free(owned);
}
