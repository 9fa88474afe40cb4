/* Listing keys. These run on the event loop, so each has a limit on its time and its size. */
#include "server/commands/scan.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/parse.h"
#include "server/commands/call.h"
#include "server/commands/cursors.h"
#include "server/commands/glob.h"
#include "server/commands/handlers.h"
#include "server/commands/users/permits.h"

#define ALL_TYPES ((1U << HF_TYPE_END) - 1)

enum {
    DEFAULT_PAGE_KEYS = 10,
    PAGE_KEY_LIMIT = 10000,
    KEYS_PER_STEP = 256, /* The clock is read after this many. */
};

/* A walk through the keys, and those that it has gathered. */
struct walk {
    struct hf_slice pattern;
    struct hf_slice prefix;
    struct hf_slice place;
    unsigned hidden_types;
    size_t key_limit;  /* Keys to look at. */
    size_t size_limit; /* It stops once `keys` has passed this. */
    uint64_t stop_at_us;

    const struct hf_rights *rights;
    size_t match_work;
    size_t looked_at; /* In this step; live keys only. */
    size_t count;
    struct hf_buffer keys; /* Each after its length. */
};

static bool is_full(const struct walk *walk)
{
    return hf_buffer_size(&walk->keys) > walk->size_limit;
}

static bool gather(void *context, struct hf_slice key)
{
    struct walk *walk = context;
    if (hf_rights_cover(walk->rights, key) && hf_glob_matches(walk->pattern, key)) {
        hf_put_sized(&walk->keys, key);
        walk->count++;
    }
    walk->looked_at++;
    walk->match_work += key.size * walk->pattern.size;
    return !is_full(walk) && walk->match_work < HF_MATCH_WORK_LIMIT;
}

/* Always makes progress. Returns true if a limit stopped it, at walk->place. */
static bool run_walk(struct hf_call *call, struct walk *walk)
{
    const struct hf_rights *rights = walk->rights = hf_call_rights(call);
    if (rights->prefix_count == 1 && hf_slice_starts_with(rights->prefixes[0], walk->prefix))
        walk->prefix = rights->prefixes[0];
    struct hf_scan scan = {.database = call->database,
                           .prefix = walk->prefix,
                           .place = walk->place,
                           .visit = gather,
                           .context = walk,
                           .hidden_types = walk->hidden_types};
    size_t keys_left = walk->key_limit;
    do {
        walk->match_work = walk->looked_at = 0;
        scan.budget = hf_min(keys_left, KEYS_PER_STEP);
        size_t budget = scan.budget;
        if (!hf_txn_scan(call->txn, &scan))
            return false;
        keys_left -= walk->match_work < HF_MATCH_WORK_LIMIT ? budget : walk->looked_at;
    } while (keys_left > 0 && !is_full(walk) && hf_clock_us() < walk->stop_at_us);
    walk->place = scan.place;
    return true;
}

static void reply_keys(struct hf_reply *reply, const struct walk *walk)
{
    struct hf_reader reader = {.rest = hf_buffer_view(&walk->keys)};
    hf_reply_array(reply, walk->count);
    for (size_t i = 0; i < walk->count; i++)
        hf_reply_bulk(reply, hf_take_sized(&reader));
}

void hf_run_keys(struct hf_call *call)
{
    struct hf_slice pattern = hf_word(call, 1);
    if (!hf_check_pattern_size(call->reply, pattern))
        return;
    char prefix[HF_PATTERN_LIMIT];
    struct walk walk = {.pattern = pattern,
                        .prefix = hf_glob_prefix(pattern, prefix),
                        .key_limit = SIZE_MAX,
                        .size_limit = HF_REPLY_LIMIT,
                        .stop_at_us = hf_call_stop_at_us(call)};
    if (!run_walk(call, &walk))
        reply_keys(call->reply, &walk);
    else if (is_full(&walk))
        hf_reply_too_large(call->reply);
    else
        hf_reply_out_of_time(call, "KEYS", "use SCAN");
    hf_buffer_free(&walk.keys);
}

static struct walk begin_page(void)
{
    return (struct walk){.pattern = HF_LITERAL("*"),
                         .size_limit = HF_PAGE_SIZE_LIMIT,
                         .stop_at_us = hf_clock_us() + HF_PAGE_LIMIT_MS * HF_US_PER_MS};
}

static unsigned all_types_but(struct hf_slice name)
{
    for (enum hf_type type = 0; type < HF_TYPE_END; type++) {
        if (hf_slice_is_word(name, hf_type_name(type)))
            return ALL_TYPES & ~(1U << type);
    }
    return ALL_TYPES;
}

static bool read_scan_option(struct hf_call *call, size_t at, bool is_of_keys,
                             struct hf_scan_options *options)
{
    bool has_argument = at + 1 < call->words.count;
    if (has_argument && hf_word_is(call, at, "match")) {
        options->pattern = hf_word(call, at + 1);
        return hf_check_pattern_size(call->reply, options->pattern);
    }
    if (has_argument && is_of_keys && hf_word_is(call, at, "type")) {
        options->hidden_types = all_types_but(hf_word(call, at + 1));
        return true;
    }
    int64_t count = 0;
    if (has_argument && hf_word_is(call, at, "count") &&
        !hf_read_integer(call, hf_word(call, at + 1), &count))
        return false;
    if (count < 1) {
        hf_reply_syntax_error(call->reply);
        return false;
    }
    options->count = hf_min(count, PAGE_KEY_LIMIT);
    return true;
}

bool hf_read_scan_options(struct hf_call *call, size_t at, bool is_of_keys,
                          struct hf_scan_options *options)
{
    *options = (struct hf_scan_options){.pattern = HF_LITERAL("*"), .count = DEFAULT_PAGE_KEYS};
    for (; at < call->words.count; at += 2) {
        if (!read_scan_option(call, at, is_of_keys, options))
            return false;
    }
    return true;
}

bool hf_read_cursor(struct hf_call *call, size_t at, uint64_t *cursor)
{
    if (hf_parse_u64(hf_word(call, at), cursor))
        return true;
    hf_reply_error(call->reply, HF_INVALID, "ERR invalid cursor");
    return false;
}

/* SCAN cursor [MATCH pattern] [COUNT count] [TYPE type] */
void hf_run_scan(struct hf_call *call)
{
    uint64_t cursor;
    struct hf_scan_options options;
    if (!hf_read_cursor(call, 1, &cursor) || !hf_read_scan_options(call, 2, true, &options))
        return;
    struct walk page = begin_page();
    page.pattern = options.pattern;
    page.key_limit = options.count;
    page.hidden_types = options.hidden_types;

    struct hf_cursors *cursors = call->host->cursors;
    char prefix[HF_PATTERN_LIMIT];
    page.prefix = hf_glob_prefix(page.pattern, prefix);
    page.place = hf_cursors_place(cursors, cursor);
    uint64_t next_cursor = 0;
    if (page.hidden_types != ALL_TYPES && run_walk(call, &page))
        next_cursor = hf_cursors_advance(cursors, cursor, page.place);
    else
        hf_cursors_finish(cursors, cursor);

    hf_reply_array(call->reply, 2);
    hf_reply_decimal(call->reply, next_cursor);
    reply_keys(call->reply, &page);
    hf_buffer_free(&page.keys);
}

static bool read_prefix_page(struct hf_call *call, struct walk *page)
{
    int64_t count;
    page->prefix = hf_word(call, 1);
    page->place = hf_word(call, 2);
    if (!hf_check_key_size(call->reply, page->prefix) ||
        !hf_read_integer(call, hf_word(call, 3), &count))
        return false;
    if (page->place.size > HF_SCAN_PLACE_LIMIT)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR invalid place: pass an empty one, or the one from the last page");
    else if (count < 1 || count > PAGE_KEY_LIMIT)
        hf_reply_error(call->reply, HF_INVALID, "ERR count must be from 1 to %d", PAGE_KEY_LIMIT);
    page->key_limit = (size_t)count;
    return !hf_call_failed(call);
}

/* HF.SCAN prefix place count */
void hf_run_hf_scan(struct hf_call *call)
{
    struct walk page = begin_page();
    if (!read_prefix_page(call, &page))
        return;
    hf_reply_array(call->reply, 2);
    if (run_walk(call, &page))
        hf_reply_bulk(call->reply, page.place);
    else
        hf_reply_null(call->reply);
    reply_keys(call->reply, &page);
    hf_buffer_free(&page.keys);
}
