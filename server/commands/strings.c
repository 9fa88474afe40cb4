/* Redis's commands on string values. Where a request has several faults, they are checked in
 * Redis's order, so that the error is the same. */
#include "server/commands/call.h"
#include "server/commands/deadline.h"
#include "server/commands/handlers.h"
#include "server/commands/spaces/spaces.h"
#include "server/commands/watches.h"

/* Those of SET and GETEX. */
struct options {
    bool if_missing;
    bool if_present;
    bool get;
    bool keep_ttl;
    bool persist;
    size_t time_at; /* The position of the time, or 0. */
    enum hf_time_form time_form;
};

/* An option may be repeated, and then its last time counts. */
static bool take_time(const struct hf_call *call, size_t *at, struct options *options)
{
    enum hf_time_form form;
    if (*at + 1 == call->words.count || !hf_time_form_named(hf_word(call, *at), &form) ||
        (options->time_at != 0 && form != options->time_form))
        return false;
    options->time_form = form;
    options->time_at = ++*at;
    return true;
}

static bool parse_set_options(const struct hf_call *call, struct options *options)
{
    for (size_t at = 3; at < call->words.count; at++) {
        if (hf_word_is(call, at, "nx"))
            options->if_missing = true;
        else if (hf_word_is(call, at, "xx"))
            options->if_present = true;
        else if (hf_word_is(call, at, "get"))
            options->get = true;
        else if (hf_word_is(call, at, "keepttl"))
            options->keep_ttl = true;
        else if (!take_time(call, &at, options))
            return false;
    }
    return !(options->if_missing && options->if_present) &&
           !(options->keep_ttl && options->time_at != 0);
}

static bool parse_getex_options(const struct hf_call *call, struct options *options)
{
    for (size_t at = 2; at < call->words.count; at++) {
        if (hf_word_is(call, at, "persist"))
            options->persist = true;
        else if (!take_time(call, &at, options))
            return false;
    }
    return !(options->persist && options->time_at != 0);
}

/* Answers with the key's value or a null, and returns whether it was there. */
static bool reply_value(struct hf_call *call, struct hf_slice key, struct hf_item *item)
{
    call->counts_lookups = true; /* In a write too. */
    bool found = hf_call_get(call, key, item);
    if (found)
        hf_reply_bulk(call->reply, item->value);
    else
        hf_reply_null(call->reply);
    return found;
}

/* Some middleware renews a session by saving it unchanged. Where there is slack, that is worth a
 * look. */
static bool only_renews(struct hf_call *call, struct hf_slice key, struct hf_slice value)
{
    struct hf_item old;
    return hf_spaces_slack_ms(call->host->spaces, key) != 0 &&
           hf_txn_peek(call->txn, call->database, key, &old) && old.type == HF_TYPE_STRING &&
           old.value_size == value.size && hf_txn_get(call->txn, call->database, key, &old) &&
           hf_slice_equal(old.value, value);
}

static void set(struct hf_call *call, struct hf_slice value, struct options options)
{
    struct hf_slice key = hf_word(call, 1);
    bool timed = options.time_at != 0;
    int64_t ttl_ms = 0;
    if ((timed && !hf_read_positive_ttl(call, options.time_at, options.time_form, &ttl_ms)) ||
        !hf_check_value_size(call, value.size))
        return;

    struct hf_item old;
    bool found = false; /* A plain SET does not look. */
    if (options.get)
        found = reply_value(call, key, &old);
    else if (options.if_missing || options.if_present || options.keep_ttl)
        found = hf_call_peek(call, key, &old);

    if (hf_call_failed(call))
        return;
    if (found ? options.if_missing : options.if_present) {
        if (!options.get)
            hf_reply_null(call->reply);
        return;
    }

    uint64_t kept_ms = options.keep_ttl && found ? old.deadline_ms : HF_NO_DEADLINE;
    bool stores = !timed || ttl_ms > 0;
    if (options.if_missing && stores)
        hf_claim(call, key);
    if (ttl_ms > 0 && only_renews(call, key, value))
        hf_expire_after(call, key, ttl_ms);
    else if (stores)
        hf_call_set(call, key, value, timed ? hf_deadline_after(call, ttl_ms) : kept_ms, timed);
    else if (!hf_call_delete(call, key)) /* To a watcher, the key came and went. */
        hf_watches_on_change(call->host->watches, call->database, &key);
    if (!options.get)
        hf_reply_simple(call->reply, "OK");
}

void hf_run_set(struct hf_call *call)
{
    struct options options = {0};
    if (parse_set_options(call, &options))
        set(call, hf_word(call, 2), options);
    else
        hf_reply_syntax_error(call->reply);
}

void hf_run_setex(struct hf_call *call)
{
    set(call, hf_word(call, 3), (struct options){.time_at = 2, .time_form = HF_TIME_EX});
}

void hf_run_psetex(struct hf_call *call)
{
    set(call, hf_word(call, 3), (struct options){.time_at = 2, .time_form = HF_TIME_PX});
}

void hf_run_getset(struct hf_call *call)
{
    set(call, hf_word(call, 2), (struct options){.get = true});
}

void hf_run_get(struct hf_call *call)
{
    struct hf_item item;
    reply_value(call, hf_word(call, 1), &item);
}

void hf_run_getdel(struct hf_call *call)
{
    struct hf_item item;
    if (reply_value(call, hf_word(call, 1), &item))
        hf_call_delete(call, hf_word(call, 1));
}

void hf_run_getex(struct hf_call *call)
{
    struct options options = {0};
    if (!parse_getex_options(call, &options)) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    struct hf_slice key = hf_word(call, 1);
    struct hf_item item;
    if (!reply_value(call, key, &item))
        return;

    int64_t ttl_ms;
    if (options.persist && item.deadline_ms != HF_NO_DEADLINE)
        hf_persist(call, key);
    else if (options.time_at != 0 &&
             hf_read_positive_ttl(call, options.time_at, options.time_form, &ttl_ms))
        hf_expire_after(call, key, ttl_ms);
}

void hf_run_mget(struct hf_call *call)
{
    hf_reply_array(call->reply, call->words.count - 1);
    for (size_t at = 1; hf_call_goes_on(call, at); at++) {
        struct hf_item item;
        bool found = hf_txn_get(call->txn, call->database, hf_word(call, at), &item);
        if (hf_count_lookup(call, found) && item.type == HF_TYPE_STRING)
            hf_reply_bulk(call->reply, item.value);
        else
            hf_reply_null(call->reply);
    }
}

static bool check_pairs(struct hf_call *call, const char *command)
{
    if (call->words.count % 2 == 0) {
        hf_reply_arity_error(call->reply, command);
        return false;
    }
    for (size_t at = 2; at < call->words.count; at += 2) {
        if (!hf_check_value_size(call, hf_word(call, at).size))
            return false;
    }
    return true;
}

static void put_pairs(struct hf_call *call)
{
    for (size_t at = 1; hf_call_goes_on(call, at); at += 2)
        hf_call_set(call, hf_word(call, at), hf_word(call, at + 1), HF_NO_DEADLINE, false);
}

void hf_run_mset(struct hf_call *call)
{
    if (!check_pairs(call, "mset"))
        return;
    put_pairs(call);
    hf_reply_simple(call->reply, "OK");
}

/* SETNX too, which is this with one pair. */
void hf_run_msetnx(struct hf_call *call)
{
    if (!check_pairs(call, "msetnx"))
        return;
    for (size_t at = 1; hf_call_goes_on(call, at); at += 2) {
        struct hf_item item;
        if (hf_call_peek(call, hf_word(call, at), &item)) {
            hf_reply_integer(call->reply, 0);
            return;
        }
    }
    for (size_t at = 1; at < call->words.count; at += 2)
        hf_claim(call, hf_word(call, at));
    put_pairs(call);
    hf_reply_integer(call->reply, 1);
}

void hf_run_append(struct hf_call *call)
{
    struct hf_item old;
    if (!hf_call_get(call, hf_word(call, 1), &old))
        old = (struct hf_item){.deadline_ms = HF_NO_DEADLINE};
    size_t size = old.value.size + hf_word(call, 2).size;
    if (hf_call_failed(call) || !hf_check_value_size(call, size))
        return;

    struct hf_buffer joined = {0};
    hf_buffer_reserve(&joined, size);
    hf_buffer_append(&joined, old.value);
    hf_buffer_append(&joined, hf_word(call, 2));
    hf_txn_put(call->txn, call->database, hf_word(call, 1), hf_buffer_view(&joined),
               old.deadline_ms);
    hf_notify(call, HF_NOTIFY_STRING, "append", hf_word(call, 1));
    hf_buffer_free(&joined);
    hf_reply_integer(call->reply, (int64_t)size);
}

/* `old` is padded with zeros up to the offset. */
static void overwrite(struct hf_call *call, const struct hf_item *old, size_t offset,
                      struct hf_slice part)
{
    size_t size = hf_max(old->value.size, offset + part.size);
    struct hf_buffer value = {0};
    hf_buffer_reserve(&value, size);
    hf_buffer_append(&value, old->value);
    memset(hf_buffer_extend(&value, size - old->value.size), 0, size - old->value.size);
    memcpy(value.memory + offset, part.data, part.size);
    hf_txn_put(call->txn, call->database, hf_word(call, 1), hf_buffer_view(&value),
               old->deadline_ms);
    hf_notify(call, HF_NOTIFY_STRING, "setrange", hf_word(call, 1));
    hf_buffer_free(&value);
    hf_reply_integer(call->reply, (int64_t)size);
}

void hf_run_setrange(struct hf_call *call)
{
    int64_t offset;
    if (!hf_read_integer(call, hf_word(call, 2), &offset))
        return;
    if (offset < 0) {
        hf_reply_error(call->reply, HF_INVALID, "ERR offset is out of range");
        return;
    }
    struct hf_item old;
    if (!hf_call_get(call, hf_word(call, 1), &old))
        old = (struct hf_item){.deadline_ms = HF_NO_DEADLINE};
    struct hf_slice part = hf_word(call, 3);
    if (part.size == 0)
        hf_reply_integer(call->reply, (int64_t)old.value.size);
    else if (!hf_call_failed(call) && hf_check_value_size(call, (size_t)offset + part.size))
        overwrite(call, &old, (size_t)offset, part);
}

void hf_run_strlen(struct hf_call *call)
{
    struct hf_item item;
    bool found = hf_call_peek(call, hf_word(call, 1), &item) && hf_check_string(call, &item);
    hf_reply_integer(call->reply, found ? (int64_t)item.value_size : 0);
}

/* A negative offset counts from the end, and stops at the first byte. */
static size_t resolve_offset(int64_t offset, size_t size)
{
    if (offset < 0)
        offset += (int64_t)size;
    return offset < 0 ? 0 : (size_t)offset;
}

static struct hf_slice cut_range(struct hf_slice value, int64_t first, int64_t last)
{
    size_t start = resolve_offset(first, value.size);
    size_t end = hf_min(resolve_offset(last, value.size) + 1, value.size);
    if (start >= end || (first < 0 && first > last))
        return (struct hf_slice){0};
    return hf_slice_of(value.data + start, end - start);
}

void hf_run_getrange(struct hf_call *call)
{
    int64_t first;
    int64_t last;
    if (!hf_read_integer(call, hf_word(call, 2), &first) ||
        !hf_read_integer(call, hf_word(call, 3), &last))
        return;
    struct hf_item item;
    bool found = hf_call_get(call, hf_word(call, 1), &item);
    hf_reply_bulk(call->reply, found ? cut_range(item.value, first, last) : HF_LITERAL(""));
}
