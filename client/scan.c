#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/errand.h"
#include "client/op/values.h"
#include "proto/frame.h"

#define PAGE_LIMIT 10000
#define PLACE_LIMIT (4 * HF_KEY_LIMIT)

struct owned_page {
    struct hf_key_page page;
    struct hf_arena arena;
};

static enum hf_status read_page(struct hf_errand *errand, struct hf_slice place,
                                struct hf_key_page *page, struct hf_error *err)
{
    struct hf_values values = hf_values_of(errand->response);
    hf_values_take_array_of(&values, 2);
    page->done = hf_values_take_null(&values);
    if (!page->done)
        page->next = hf_values_take_bulk(&values);

    page->key_count = hf_values_take_array(&values);
    struct hf_slice *keys = hf_arena_alloc(&errand->arena, page->key_count * sizeof(*keys));
    for (size_t i = 0; i < page->key_count; i++)
        keys[i] = hf_values_take_bulk(&values);
    page->keys = keys;

    /* The caller would go round for ever. */
    bool stuck = !page->done && (page->next.size == 0 || hf_slice_equal(page->next, place));
    return hf_values_end(&values) && !stuck ? HF_OK : hf_errand_misanswered(errand, err);
}

static enum hf_status fetch_page(struct hf_errand *errand, struct hf_slice prefix,
                                 struct hf_slice place, size_t count, struct hf_key_page *page,
                                 struct hf_error *err)
{
    if (count < 1 || count > PAGE_LIMIT)
        return hf_fail(err, HF_INVALID, "a page of %zu keys is out of range: ask for 1 to %d",
                       count, PAGE_LIMIT);
    if (prefix.size > HF_KEY_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "the prefix has %zu bytes: shorten it to at most %zu",
                       prefix.size, HF_KEY_LIMIT);
    if (place.size > PLACE_LIMIT)
        return hf_fail(err, HF_INVALID, "the place is not from a scan: pass a page's `next`");

    char count_text[sizeof("18446744073709551615")];
    snprintf(count_text, sizeof(count_text), "%zu", count);
    ProtobufCBinaryData words[] = {hf_field_of(HF_LITERAL("HF.SCAN")), hf_field_of(prefix),
                                   hf_field_of(place), hf_field_of(hf_text(count_text))};
    enum hf_status status = hf_errand_run_command(errand, words, HF_COUNT_OF(words), err);
    return status == HF_OK ? read_page(errand, place, page, err) : status;
}

enum hf_status hf_scan(struct hf_client *client, struct hf_slice prefix, struct hf_slice place,
                       size_t count, const struct hf_call_options *options,
                       struct hf_key_page **page, struct hf_error *err)
{
    struct hf_errand errand;
    struct owned_page *owned = hf_alloc(sizeof(*owned));
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (status == HF_OK)
        status = fetch_page(&errand, prefix, place, count, &owned->page, err);
    owned->arena = errand.arena;
    *page = status == HF_OK ? &owned->page : NULL;
    if (status != HF_OK)
        hf_key_page_free(&owned->page);
    return status;
}

void hf_key_page_free(struct hf_key_page *page)
{
    if (page == NULL)
        return;
    struct owned_page *owned = HF_CONTAINER_OF(page, struct owned_page, page);
    hf_arena_free(&owned->arena);
    free(owned);
}
