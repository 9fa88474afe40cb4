/* What a key holds: TYPE, OBJECT and MEMORY. */
#include "base/parse.h"
#include "server/commands/elements.h"
#include "server/commands/handlers.h"

/* Redis's default limits for its compact encodings. */
enum {
    EMBEDDED_STRING_LIMIT = 44,
    LISTPACK_COUNT_LIMIT = 128,
    LISTPACK_ELEMENT_LIMIT = 64
};

void hf_run_type(struct hf_call *call)
{
    struct hf_item item;
    bool found = hf_call_peek(call, hf_word(call, 1), &item);
    hf_reply_simple(call->reply, found ? hf_type_name(item.type) : "none");
}

static const char *encoding_of_string(struct hf_slice value)
{
    int64_t number;
    if (value.size > EMBEDDED_STRING_LIMIT)
        return "raw";
    return hf_parse_i64(value, &number) ? "int" : "embstr";
}

static bool fits_listpack(const struct hf_gathering *all)
{
    for (size_t i = 0; i < all->count; i++) {
        if (hf_max(all->at[i].name.size, all->at[i].value.size) > LISTPACK_ELEMENT_LIMIT)
            return false;
    }
    return all->count <= LISTPACK_COUNT_LIMIT;
}

static const char *encoding_of_collection(struct hf_call *call, enum hf_type type)
{
    const char *encoding = "hashtable";
    struct hf_collection collection;
    if (!hf_call_open(call, 2, type, &collection) || collection.count > HF_INTEGER_SET_LIMIT ||
        (collection.is_spread && type == HF_TYPE_HASH))
        return encoding;
    struct hf_gathering all = {0};
    hf_gather_all(call, &collection, false, &all);
    if (type == HF_TYPE_SET && hf_gathering_is_integer_set(&all))
        encoding = "intset";
    else if (!collection.is_spread && fits_listpack(&all))
        encoding = "listpack";
    hf_gathering_free(&all);
    return encoding;
}

/* The name of the encoding that Redis would give such contents. */
void hf_run_object_encoding(struct hf_call *call)
{
    struct hf_item item;
    if (!hf_txn_get(call->txn, call->database, hf_word(call, 2), &item))
        hf_reply_null(call->reply);
    else if (item.type == HF_TYPE_STRING)
        hf_reply_string(call->reply, encoding_of_string(item.value));
    else
        hf_reply_string(call->reply, encoding_of_collection(call, item.type));
}

/* Nothing is sampled, for every size is known. */
static bool read_samples(struct hf_call *call)
{
    for (size_t at = 3; hf_call_goes_on(call, at); at += 2) {
        int64_t count = -1;
        if (hf_word_is(call, at, "samples") && at + 1 < call->words.count &&
            !hf_read_integer(call, hf_word(call, at + 1), &count))
            return false;
        if (count < 0)
            hf_reply_syntax_error(call->reply);
    }
    return !hf_call_failed(call);
}

/* MEMORY USAGE key [SAMPLES count] */
void hf_run_memory_usage(struct hf_call *call)
{
    struct hf_slice key = hf_word(call, 2);
    struct hf_item item;
    struct hf_collection collection;
    if (!read_samples(call))
        return;
    if (!hf_call_peek(call, key, &item))
        hf_reply_null(call->reply);
    else if (item.type == HF_TYPE_STRING)
        hf_reply_integer(call->reply, (int64_t)(key.size + item.value_size));
    else if (hf_call_open(call, 2, item.type, &collection))
        hf_reply_integer(call->reply, (int64_t)(key.size + hf_collection_size(&collection)));
}
