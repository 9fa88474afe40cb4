#include "client/import/survey.h"

#include <xxhash.h>

#include "base/parse.h"
#include "client/url.h"

/* From a list such as "keys=3,expires=1"; 0 if it is not there. */
static uint64_t number_named(struct hf_slice list, const char *name)
{
    while (list.size > 0) {
        struct hf_slice pair = hf_url_take(&list, ',');
        uint64_t number;
        if (hf_slice_is_word(hf_url_take(&pair, '='), name) && hf_parse_u64(pair, &number))
            return number;
    }
    return 0;
}

static void read_database(struct survey *survey, uint64_t database, struct hf_slice list)
{
    if (database >= HF_DATABASE_COUNT) {
        survey->far_key_count += number_named(list, "keys");
        return;
    }
    survey->key_counts[database] = number_named(list, "keys");
    /* Redis's name for it, and Valkey's. */
    survey->has_field_deadlines |=
        number_named(list, "subexpiry") > 0 || number_named(list, "keys_with_volatile_items") > 0;
}

static enum source_kind kind_of_mode(struct hf_slice mode)
{
    if (hf_slice_is_word(mode, "cluster"))
        return SOURCE_CLUSTER;
    return hf_slice_is_word(mode, "sentinel") ? SOURCE_SENTINEL : SOURCE_STANDALONE;
}

static void read_field(struct survey *survey, struct hf_slice name, struct hf_slice value)
{
    uint64_t database;
    if (hf_slice_starts_with(name, HF_LITERAL("db")) &&
        hf_parse_u64(hf_slice_skip(name, 2), &database))
        read_database(survey, database, value);
    else if (hf_slice_is_word(name, "holdfast_version"))
        survey->kind = SOURCE_HOLDFAST;
    else if (hf_slice_is_word(name, "redis_mode") || hf_slice_is_word(name, "server_mode"))
        survey->kind = survey->kind == SOURCE_UNKNOWN ? kind_of_mode(value) : survey->kind;
    else if (hf_slice_is_word(name, "loading"))
        survey->is_loading = hf_slice_is_word(value, "1");
    else if (hf_slice_is_word(name, "master_link_status"))
        survey->is_cut_off = hf_slice_is_word(value, "down");
    else if (hf_slice_is_word(name, "run_id"))
        survey->run_id = XXH3_64bits(value.data, value.size);
    else if (hf_slice_is_word(name, "cmdstat_swapdb"))
        survey->swap_count = number_named(value, "calls");
}

void survey_read(struct survey *survey, struct hf_slice info)
{
    while (info.size > 0) {
        struct hf_slice line = hf_slice_trim(hf_url_take(&info, '\n'));
        struct hf_slice name = hf_url_take(&line, ':');
        read_field(survey, name, line);
    }
}
