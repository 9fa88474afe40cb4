#include "server/commands/elements.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"

enum {
    FIRST_CAPACITY = 16
};

void hf_gathering_add(struct hf_gathering *gathering, struct hf_element element)
{
    if (gathering->count == gathering->capacity) {
        gathering->capacity = hf_max(gathering->capacity * 2, FIRST_CAPACITY);
        gathering->at = hf_resize(gathering->at, gathering->capacity * sizeof(element));
    }
    gathering->at[gathering->count++] = element;
}

void hf_gathering_free(struct hf_gathering *gathering)
{
    free(gathering->at);
    *gathering = (struct hf_gathering){0};
}

bool hf_gathering_is_integer_set(const struct hf_gathering *gathering)
{
    if (gathering->count == 0 || gathering->count > HF_INTEGER_SET_LIMIT)
        return false;
    int64_t number;
    for (size_t i = 0; i < gathering->count; i++) {
        if (!hf_parse_i64(gathering->at[i].name, &number))
            return false;
    }
    return true;
}

bool hf_call_open(struct hf_call *call, size_t at, enum hf_type type,
                  struct hf_collection *collection)
{
    bool fits = hf_collection_open(collection, call->txn, call->database, hf_word(call, at), type);
    hf_count_lookup(call, !fits || collection->count > 0);
    if (!fits)
        hf_reply_wrong_type(call->reply);
    return fits;
}

bool hf_check_name_size(struct hf_call *call, struct hf_slice name)
{
    if (name.size <= HF_KEY_LIMIT)
        return true;
    hf_reply_error(call->reply, HF_TOO_LARGE,
                   "ERR field or member exceeds maximum allowed size (%zu bytes; the limit is %zu)",
                   name.size, HF_KEY_LIMIT);
    return false;
}

void hf_reply_too_many_elements(struct hf_call *call)
{
    hf_reply_out_of_time(call, "the command",
                         "take fewer elements at a time, as HSCAN and SSCAN do");
}

bool hf_elements_go_on(struct hf_call *call, size_t step)
{
    if (hf_call_failed(call))
        return false;
    if (!hf_call_is_late(call, step))
        return true;
    hf_reply_too_many_elements(call);
    return false;
}

static bool gather(void *gathering, struct hf_element element)
{
    hf_gathering_add(gathering, element);
    return true;
}

bool hf_gather_all(struct hf_call *call, const struct hf_collection *collection, bool wants_values,
                   struct hf_gathering *gathering)
{
    if (wants_values && hf_collection_size(collection) > HF_REPLY_LIMIT) {
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR the hash has more than %zu MiB, which is the limit of one request: use "
                       "HSCAN",
                       HF_REPLY_LIMIT / HF_MIB);
        return false;
    }
    struct hf_tour tour = {
        .stop_at_us = collection->is_spread ? hf_call_stop_at_us(call) : 0,
        .wants_values = wants_values,
        .visit = gather,
        .context = gathering,
    };
    hf_collection_walk(collection, &tour);
    if (tour.rank != HF_RANK_END)
        hf_reply_too_many_elements(call);
    return tour.rank == HF_RANK_END;
}

void hf_store_gathering(struct hf_call *call, unsigned database, struct hf_slice key,
                        const struct hf_item *like, const struct hf_gathering *gathering)
{
    struct hf_collection collection;
    hf_collection_begin(&collection, call->txn, database, key, like->type);
    collection.deadline_ms = like->deadline_ms;
    for (size_t i = 0; i < gathering->count && hf_elements_go_on(call, i); i++)
        hf_collection_put(&collection, gathering->at[i]);
    hf_collection_close(&collection);
}

void hf_reply_elements(struct hf_reply *reply, const struct hf_gathering *gathering,
                       bool with_names, bool with_values)
{
    for (size_t i = 0; i < gathering->count; i++) {
        if (with_names)
            hf_reply_bulk(reply, gathering->at[i].name);
        if (with_values)
            hf_reply_bulk(reply, gathering->at[i].value);
    }
}

static int compare_integers(const void *left, const void *right)
{
    int64_t a = 0;
    int64_t b = 0;
    (void)hf_parse_i64(((const struct hf_element *)left)->name, &a);
    (void)hf_parse_i64(((const struct hf_element *)right)->name, &b);
    return (a > b) - (a < b);
}

void hf_reply_members(struct hf_reply *reply, struct hf_gathering *gathering)
{
    if (gathering->count > 1 && hf_gathering_is_integer_set(gathering))
        qsort(gathering->at, gathering->count, sizeof(*gathering->at), compare_integers);
    hf_reply_elements(reply, gathering, true, false);
}

void hf_close_after_removal(struct hf_call *call, size_t at, struct hf_collection *collection,
                            const char *event)
{
    hf_collection_close(collection);
    struct hf_slice key = hf_word(call, at);
    hf_notify(call, collection->type == HF_TYPE_HASH ? HF_NOTIFY_HASH : HF_NOTIFY_SET, event, key);
    if (collection->count == 0)
        hf_notify(call, HF_NOTIFY_GENERIC, "del", key);
}

void hf_remove_elements(struct hf_call *call, enum hf_type type, const char *event)
{
    struct hf_collection collection;
    if (!hf_call_open(call, 1, type, &collection))
        return;
    int64_t count = 0;
    for (size_t at = 2; hf_call_goes_on(call, at); at++)
        count += hf_collection_remove(&collection, hf_word(call, at));
    if (count > 0)
        hf_close_after_removal(call, 1, &collection, event);
    hf_reply_integer(call->reply, count);
}

void hf_test_element(struct hf_call *call, enum hf_type type)
{
    struct hf_collection collection;
    if (hf_call_open(call, 1, type, &collection))
        hf_reply_integer(call->reply, hf_collection_get(&collection, hf_word(call, 2), NULL));
}

void hf_count_elements(struct hf_call *call, enum hf_type type)
{
    struct hf_collection collection;
    if (hf_call_open(call, 1, type, &collection))
        hf_reply_integer(call->reply, (int64_t)collection.count);
}
