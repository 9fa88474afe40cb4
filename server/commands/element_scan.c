/* HSCAN and SSCAN. A cursor is the rank at which to go on, so no member has to remember it. */
#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/elements.h"
#include "server/commands/glob.h"
#include "server/commands/handlers.h"
#include "server/commands/scan.h"

struct page {
    struct hf_scan_options options;
    bool may_be_integer_set;
    size_t looked_at;
    size_t size;
    size_t match_work;
    struct hf_gathering elements;
    struct hf_tour tour;
};

static bool has_time(struct page *page)
{
    if (page->match_work < HF_MATCH_WORK_LIMIT)
        return true;
    page->match_work = 0;
    return hf_clock_us() < page->tour.stop_at_us;
}

static bool add_to_page(void *context, struct hf_element element)
{
    struct page *page = context;
    int64_t number;
    if (hf_glob_matches(page->options.pattern, element.name))
        hf_gathering_add(&page->elements, element);
    page->may_be_integer_set = page->may_be_integer_set && hf_parse_i64(element.name, &number);
    page->size += element.name.size + element.value.size;
    page->match_work += element.name.size * page->options.pattern.size;
    return (++page->looked_at < page->options.count || page->may_be_integer_set) &&
           page->size < HF_PAGE_SIZE_LIMIT && has_time(page);
}

/* As on Redis, a small collection comes whole, so it may take as long as any other command. */
static void fill_page(struct hf_call *call, struct page *page,
                      const struct hf_collection *collection, uint64_t cursor)
{
    bool is_small = collection->count <= HF_PACKED_COUNT_LIMIT;
    if (is_small)
        page->options.count = SIZE_MAX;
    page->may_be_integer_set =
        collection->type == HF_TYPE_SET && collection->count <= HF_INTEGER_SET_LIMIT;
    page->tour = (struct hf_tour){
        .rank = cursor,
        .stop_at_us = is_small || page->may_be_integer_set
                          ? hf_call_stop_at_us(call)
                          : hf_clock_us() + HF_PAGE_LIMIT_MS * HF_US_PER_MS,
        .wants_values = collection->type == HF_TYPE_HASH,
        .visit = add_to_page,
        .context = page,
    };
    hf_collection_walk(collection, &page->tour);
}

/* key cursor [MATCH pattern] [COUNT count] */
static void scan(struct hf_call *call, enum hf_type type)
{
    uint64_t cursor;
    struct hf_collection collection;
    struct page page = {0};
    if (!hf_read_cursor(call, 2, &cursor) || !hf_call_open(call, 1, type, &collection) ||
        (collection.count > 0 && !hf_read_scan_options(call, 3, false, &page.options)))
        return;
    fill_page(call, &page, &collection, cursor);
    if (page.tour.rank == cursor && cursor != HF_RANK_END)
        hf_reply_error(
            call->reply, HF_TOO_LARGE,
            "ERR the scan cannot go on: too many names at this cursor have the same hash");
    hf_reply_array(call->reply, 2);
    hf_reply_decimal(call->reply, page.tour.rank % HF_RANK_END);
    hf_reply_array(call->reply, page.elements.count * (type == HF_TYPE_HASH ? 2 : 1));
    if (type == HF_TYPE_HASH)
        hf_reply_elements(call->reply, &page.elements, true, true);
    else
        hf_reply_members(call->reply, &page.elements);
    hf_gathering_free(&page.elements);
}

void hf_run_hscan(struct hf_call *call)
{
    scan(call, HF_TYPE_HASH);
}

void hf_run_sscan(struct hf_call *call)
{
    scan(call, HF_TYPE_SET);
}
