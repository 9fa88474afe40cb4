#include "client/import/fetch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "proto/limits.h"

#define WINDOW_BYTES (4 * HF_MIB) /* Of the replies to one pipeline. */
#define FIRST_ELEMENT_SIZE (16 * HF_KIB)
#define PAGE_ELEMENTS "128"

enum {
    KEYS_AT_ONCE = 1024,
    WHOLE_LIMIT = 512, /* Elements of a collection that is read with one command. */
    LEAST_ELEMENT_SIZE = 64,
    ROUNDING_MS = 2, /* Of the source's clock and of ours. */
    NO_DEADLINE = -1,
};

static const struct type {
    const char *name;
    const char *measure; /* The commands, or NULL for a type that is skipped. */
    const char *read;
    const char *scan;
    enum value_type as;
    enum skip_reason reason;
} types[] = {
    {"string", "STRLEN", "GET", NULL, .as = TYPE_STRING},
    {"hash", "HLEN", "HGETALL", "HSCAN", .as = TYPE_HASH},
    {"set", "SCARD", "SMEMBERS", "SSCAN", .as = TYPE_SET},
    {"list", .reason = SKIP_LIST},
    {"zset", .reason = SKIP_SORTED_SET},
    {"stream", .reason = SKIP_STREAM},
    {NULL, .reason = SKIP_OTHER_TYPE},
};

struct wanted {
    struct source_key key;
    const struct type *type; /* NULL once the mirror has heard of it. */
    uint64_t size;           /* Bytes of a string, or elements. */
    bool was_guessed;        /* To be a string, rightly. So its type and size are known. */
};

/* Why a value cannot be stored, if it cannot. */
struct obstacle {
    bool exists;
    enum skip_reason reason;
};

static bool has_failed(const struct fetcher *fetcher)
{
    return is_faulty(fetcher->source->fault);
}

static void skip(struct fetcher *fetcher, struct wanted *wanted, enum skip_reason reason)
{
    mirror_skip(fetcher->mirror, &wanted->key, reason);
    wanted->type = NULL;
}

/* ---- Types and sizes ---- */

static const struct type *type_named(struct hf_slice name)
{
    const struct type *type = types;
    while (type->name != NULL && !hf_slice_is_word(name, type->name))
        type++;
    return type;
}

/* Where all keys are strings, this saves one command in four. */
static void guess_strings(struct fetcher *fetcher, struct wanted *wanted, size_t count)
{
    const struct type *string = type_named(HF_LITERAL("string"));
    for (size_t i = 0; i < count; i++)
        source_send_on(fetcher->source, string->measure, wanted[i].key.name);
    for (size_t i = 0; i < count; i++) {
        const redisReply *size = source_take(fetcher->source, string->measure, REDIS_REPLY_INTEGER);
        if (size != NULL && size->integer > 0 && wanted[i].key.name.size <= HF_KEY_LIMIT &&
            (uint64_t)size->integer <= target_value_limit(fetcher->mirror->target))
            wanted[i] = (struct wanted){wanted[i].key, string, (uint64_t)size->integer, true};
    }
}

static void learn_types(struct fetcher *fetcher, struct wanted *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (!wanted[i].was_guessed)
            source_send_on(fetcher->source, "TYPE", wanted[i].key.name);
    }
    for (size_t i = 0; i < count; i++) {
        if (wanted[i].was_guessed)
            continue;
        const redisReply *name = source_take(fetcher->source, "TYPE", REDIS_REPLY_STATUS);
        if (name == NULL)
            continue;
        const struct type *type = type_named(text_of(name));
        if (hf_slice_is_word(text_of(name), "none"))
            mirror_remove(fetcher->mirror, &wanted[i].key);
        else if (type->read == NULL)
            skip(fetcher, &wanted[i], type->reason);
        else if (wanted[i].key.name.size > HF_KEY_LIMIT)
            skip(fetcher, &wanted[i], SKIP_LONG_KEY);
        else
            wanted[i].type = type;
    }
}

static void learn_sizes(struct fetcher *fetcher, struct wanted *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (wanted[i].type != NULL && !wanted[i].was_guessed)
            source_send_on(fetcher->source, wanted[i].type->measure, wanted[i].key.name);
    }
    for (size_t i = 0; i < count; i++) {
        const struct type *type = wanted[i].type;
        if (type == NULL || wanted[i].was_guessed)
            continue;
        const redisReply *size = source_take(fetcher->source, type->measure, REDIS_REPLY_INTEGER);
        if (size == NULL)
            continue;
        wanted[i].size = (uint64_t)size->integer;
        if (type->as == TYPE_STRING && wanted[i].size > target_value_limit(fetcher->mirror->target))
            skip(fetcher, &wanted[i], SKIP_LARGE_VALUE);
    }
}

/* ---- Values ---- */

static struct obstacle add(struct fetcher *fetcher, struct hf_slice name, struct hf_slice value)
{
    if (name.size > HF_KEY_LIMIT)
        return (struct obstacle){true, SKIP_LONG_FIELD};
    if (value.size > target_value_limit(fetcher->mirror->target))
        return (struct obstacle){true, SKIP_LARGE_VALUE};
    contents_add(&fetcher->contents, name, value);
    return (struct obstacle){0};
}

static struct obstacle add_elements(struct fetcher *fetcher, const redisReply *array)
{
    size_t step = fetcher->contents.type == TYPE_HASH ? 2 : 1;
    struct obstacle obstacle = {0};
    for (size_t i = 0; i + step <= array->elements && !obstacle.exists; i += step) {
        struct hf_slice name = text_of(array->element[i]);
        struct hf_slice value = step == 2 ? text_of(array->element[i + 1]) : HF_LITERAL("");
        obstacle = add(fetcher, name, value);
        fetcher->element_size = (fetcher->element_size * 63 + name.size + value.size) / 64;
    }
    return obstacle;
}

/* Takes the reply to a PTTL that was sent after `asked_us`. Counting from then can only shorten the
 * time left, however long the reply or the write is under way. */
static void conclude(struct fetcher *fetcher, struct wanted *wanted, struct obstacle obstacle,
                     uint64_t asked_us)
{
    struct mirror *mirror = fetcher->mirror;
    const redisReply *left = source_take(fetcher->source, "PTTL", REDIS_REPLY_INTEGER);
    if (left == NULL) {
        contents_abandon(&fetcher->contents);
    } else if (obstacle.exists) {
        contents_abandon(&fetcher->contents);
        mirror_skip(mirror, &wanted->key, obstacle.reason);
    } else if (fetcher->contents.count == 0 || left->integer < NO_DEADLINE) {
        contents_abandon(&fetcher->contents);
        mirror_remove(mirror, &wanted->key);
    } else {
        uint64_t from_ms = target_time_ms(mirror->target, asked_us) - ROUNDING_MS;
        mirror_put(mirror, &wanted->key, &fetcher->contents,
                   left->integer == NO_DEADLINE ? 0 : from_ms + (uint64_t)left->integer);
    }
    wanted->type = NULL;
}

static void take_whole(struct fetcher *fetcher, struct wanted *wanted, uint64_t asked_us)
{
    const struct type *type = wanted->type;
    bool is_string = type->as == TYPE_STRING;
    const redisReply *value = source_take(fetcher->source, type->read,
                                          is_string ? REDIS_REPLY_STRING : REDIS_REPLY_ARRAY);
    struct obstacle obstacle = {0};
    contents_begin(&fetcher->contents, wanted->key.id.database, type->as);
    if (value != NULL && is_string)
        obstacle = add(fetcher, HF_LITERAL(""), text_of(value));
    else if (value != NULL && source_check_strings(fetcher->source, type->read, value))
        obstacle = add_elements(fetcher, value);
    conclude(fetcher, wanted, obstacle, asked_us);
}

static bool is_read_whole(const struct fetcher *fetcher, const struct wanted *wanted)
{
    if (wanted->type == NULL || (wanted->type->as == TYPE_HASH && fetcher->checks_field_deadlines))
        return false;
    return wanted->type->as == TYPE_STRING || wanted->size <= WHOLE_LIMIT;
}

/* Reads as many of them as one pipeline should hold, and returns how many that is. */
static size_t read_window(struct fetcher *fetcher, struct wanted *wanted, size_t count)
{
    uint64_t asked_us = hf_clock_us();
    uint64_t element_size = hf_max(fetcher->element_size, LEAST_ELEMENT_SIZE);
    size_t end = 0;
    for (uint64_t bytes = 0; end < count && bytes < WINDOW_BYTES; end++) {
        const struct wanted *each = &wanted[end];
        if (!is_read_whole(fetcher, each))
            continue;
        source_send_on(fetcher->source, each->type->read, each->key.name);
        source_send_on(fetcher->source, "PTTL", each->key.name);
        bytes += each->size * (each->type->as == TYPE_STRING ? 1 : element_size);
    }
    for (size_t i = 0; i < end; i++) {
        if (is_read_whole(fetcher, &wanted[i]))
            take_whole(fetcher, &wanted[i], asked_us);
    }
    return end;
}

/* Copied without its deadline, a field would live for ever. This ends the page's life. */
static struct obstacle check_field_deadlines(struct fetcher *fetcher, struct hf_slice key,
                                             const redisReply *page)
{
    size_t count = page->elements / 2;
    for (size_t i = 0; i < count; i++) {
        struct hf_slice words[] = {HF_LITERAL("HPTTL"), key, HF_LITERAL("FIELDS"), HF_LITERAL("1"),
                                   text_of(page->element[2 * i])};
        source_send(fetcher->source, words, HF_COUNT_OF(words));
    }
    struct obstacle obstacle = {.reason = SKIP_FIELD_DEADLINES};
    for (size_t i = 0; i < count; i++) {
        const redisReply *left = source_take(fetcher->source, "HPTTL", REDIS_REPLY_ARRAY);
        obstacle.exists |= left != NULL && left->elements == 1 && left->element[0]->integer >= 0;
    }
    return obstacle;
}

static void read_in_pages(struct fetcher *fetcher, struct wanted *wanted)
{
    const struct type *type = wanted->type;
    struct hf_slice key = wanted->key.name;
    struct obstacle obstacle = {0};
    uint64_t cursor = 0;
    contents_begin(&fetcher->contents, wanted->key.id.database, type->as);
    do {
        char place[sizeof("18446744073709551615")];
        snprintf(place, sizeof(place), "%" PRIu64, cursor);
        struct hf_slice words[] = {hf_text(type->scan), key, hf_text(place), HF_LITERAL("COUNT"),
                                   HF_LITERAL(PAGE_ELEMENTS)};
        source_send(fetcher->source, words, HF_COUNT_OF(words));
        const redisReply *page = source_take_page(fetcher->source, type->scan, &cursor);
        if (page == NULL) {
            fetcher->contents.count = 0;
            break;
        }
        obstacle = add_elements(fetcher, page);
        if (!obstacle.exists && type->as == TYPE_HASH && fetcher->checks_field_deadlines)
            obstacle = check_field_deadlines(fetcher, key, page);
    } while (cursor != 0 && !obstacle.exists);

    uint64_t asked_us = hf_clock_us();
    source_send_on(fetcher->source, "PTTL", key);
    conclude(fetcher, wanted, obstacle, asked_us);
}

/* ---- Lists of keys ---- */

static bool are_all_strings(const struct wanted *wanted, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (wanted[i].type == NULL || wanted[i].type->as != TYPE_STRING)
            return false;
    }
    return true;
}

static void fetch_some(struct fetcher *fetcher, struct wanted *wanted, size_t count)
{
    /* A wrong guess counts among the source's errors, so it takes many keys to warrant one. */
    bool are_many = count >= KEYS_AT_ONCE / 2;
    if (are_many && fetcher->expects_strings)
        guess_strings(fetcher, wanted, count);
    learn_types(fetcher, wanted, count);
    learn_sizes(fetcher, wanted, count);
    if (are_many)
        fetcher->expects_strings = are_all_strings(wanted, count);
    for (size_t done = 0; done < count && !has_failed(fetcher);)
        done += read_window(fetcher, wanted + done, count - done);
    for (size_t i = 0; i < count && !has_failed(fetcher); i++) {
        if (wanted[i].type != NULL)
            read_in_pages(fetcher, &wanted[i]);
    }
}

static bool is_chosen(struct mirror *mirror, struct key_id id, enum fetch_choice choice)
{
    if (choice == FETCH_REPORTED)
        return true;
    struct ledger_entry known = ledger_get(mirror->ledger, id);
    return known.pass < mirror->pass &&
           (choice == FETCH_UNREAD || known.standing != STANDING_UNKNOWN);
}

void fetch_keys(struct fetcher *fetcher, unsigned database, const struct key_list *keys,
                enum fetch_choice choice)
{
    if (key_count(keys) == 0)
        return;
    if (fetcher->element_size == 0)
        fetcher->element_size = FIRST_ELEMENT_SIZE;
    source_select(fetcher->source, database);
    struct wanted *wanted = hf_alloc(hf_min(key_count(keys), KEYS_AT_ONCE) * sizeof(*wanted));
    for (size_t next = 0; next < key_count(keys) && !has_failed(fetcher);) {
        size_t count = 0;
        for (; next < key_count(keys) && count < KEYS_AT_ONCE; next++) {
            struct hf_slice name = key_at(keys, next);
            struct key_id id = ledger_id(fetcher->mirror->ledger, database, name);
            if (is_chosen(fetcher->mirror, id, choice))
                wanted[count++] = (struct wanted){.key = {name, id, choice == FETCH_REPORTED}};
        }
        fetch_some(fetcher, wanted, count);
        ledger_commit(fetcher->mirror->ledger);
    }
    free(wanted);
}
