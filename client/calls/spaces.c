#include <holdfast/space.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/op/decoders.h"
#include "client/op/options.h"
#include "client/op/result.h"

_Static_assert(sizeof(struct hf_space_options) == 48, "no padding");

static const char *const eviction_names[] = {
    [HF_EVICT_UNKNOWN] = "unknown", [HF_EVICT_NONE] = "none",     [HF_EVICT_LRU] = "lru",
    [HF_EVICT_LFU] = "lfu",         [HF_EVICT_RANDOM] = "random",
};

const char *hf_eviction_to_text(enum hf_eviction eviction)
{
    return eviction_names[eviction < HF_COUNT_OF(eviction_names) ? eviction : HF_EVICT_UNKNOWN];
}

bool hf_eviction_from_text(struct hf_slice text, enum hf_eviction *eviction)
{
    for (enum hf_eviction each = HF_EVICT_NONE; each < HF_COUNT_OF(eviction_names); each++) {
        if (hf_slice_is_word(text, eviction_names[each])) {
            *eviction = each;
            return true;
        }
    }
    return false;
}

static void add_duration(struct hf_op *op, const char *keyword, uint64_t duration_ms)
{
    if (duration_ms == 0)
        return;
    char text[sizeof("18446744073709551615ms")];
    snprintf(text, sizeof(text), "%" PRIu64 "ms", duration_ms == HF_OFF ? 0 : duration_ms);
    hf_op_add_text(op, keyword);
    hf_op_add_text(op, text);
}

static void add_eviction(struct hf_op *op, uint64_t evict)
{
    if (evict == HF_OFF)
        evict = HF_EVICT_NONE;
    if (evict >= HF_COUNT_OF(eviction_names)) {
        hf_op_refuse(op, HF_INVALID, "evict is %" PRIu64 ": give an enum hf_eviction", evict);
    } else if (evict != 0) {
        hf_op_add_text(op, "EVICT");
        hf_op_add_text(op, eviction_names[evict]);
    }
}

struct hf_op *hf_space_set_op(struct hf_slice prefix, const struct hf_space_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_done};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    struct hf_space_options known;
    hf_op_read_options(op, options, &known, sizeof(known),
                       HF_SIZE_THROUGH(struct hf_space_options, slack_ms));
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, "SPACE.SET");
    hf_op_add(op, prefix);
    hf_op_add_setting(op, "MAX-DATA", known.max_data);
    add_eviction(op, known.evict);
    add_duration(op, "TTL", known.ttl_ms);
    add_duration(op, "FINAL-DELETE", known.final_delete_ms);
    add_duration(op, "SLACK", known.slack_ms);
    return op;
}

static enum hf_status decode_removal(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op;
    return hf_decode_whether_found(reply, "no such space: its prefix must be given exactly", err);
}

struct hf_op *hf_space_remove_op(struct hf_slice prefix, const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.writes = true, .decode = decode_removal};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, "SPACE.REMOVE");
    hf_op_add(op, prefix);
    return op;
}

static void take_eviction(struct hf_result_builder *builder, void *member)
{
    (void)hf_eviction_from_text(hf_values_take_bulk(builder->values), member);
}

static const struct hf_map_key space_keys[] = {
    HF_MAP_KEY("prefix", hf_result_take_bytes, struct hf_space, prefix),
    HF_MAP_KEY("max_data", hf_result_take_number, struct hf_space, max_data),
    HF_MAP_KEY("evict", take_eviction, struct hf_space, evict),
    HF_MAP_KEY("ttl_ms", hf_result_take_number, struct hf_space, ttl_ms),
    HF_MAP_KEY("final_delete_ms", hf_result_take_number, struct hf_space, final_delete_ms),
    HF_MAP_KEY("slack_ms", hf_result_take_number, struct hf_space, slack_ms),
    HF_MAP_KEY("keys", hf_result_take_number, struct hf_space, key_count),
    HF_MAP_KEY("data_size", hf_result_take_number, struct hf_space, data_size),
    HF_MAP_KEY("measuring", hf_result_take_flag, struct hf_space, is_measuring),
    HF_MAP_KEY("evicted", hf_result_take_number, struct hf_space, evicted_count),
    HF_MAP_KEY("dropped", hf_result_take_number, struct hf_space, dropped_count),
};

static enum hf_status decode_list(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_result_builder builder;
    struct hf_space_list *list = hf_result_begin(&builder, &reply->values, sizeof(*list));
    list->at = hf_result_take_maps(&builder, space_keys, HF_COUNT_OF(space_keys),
                                   sizeof(struct hf_space), &list->count);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    **(struct hf_space_list ***)op->state = list;
    return HF_OK;
}

struct hf_op *hf_space_list_op(const struct hf_call_options *options, struct hf_space_list **list)
{
    static const struct hf_op_type type = {.decode = decode_list};
    *list = NULL;
    struct hf_op *op = hf_op_create(&type, &list, sizeof(list));
    hf_op_take_options(op, options);
    hf_op_add_text(op, "SPACE.LIST");
    return op;
}

void hf_space_list_free(struct hf_space_list *list)
{
    free(list);
}

enum hf_status hf_space_set(struct hf_client *client, struct hf_slice prefix,
                            const struct hf_space_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_space_set_op(prefix, options), err);
}

enum hf_status hf_space_remove(struct hf_client *client, struct hf_slice prefix,
                               const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_space_remove_op(prefix, options), err);
}

enum hf_status hf_space_list(struct hf_client *client, const struct hf_call_options *options,
                             struct hf_space_list **list, struct hf_error *err)
{
    return hf_op_run(client, hf_space_list_op(options, list), err);
}
