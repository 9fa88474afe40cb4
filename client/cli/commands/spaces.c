/* The family `space`. */
#include <inttypes.h>

#include "client/cli/columns.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/units.h"

static const struct tool_option option_max_data = {"--max-data", "SIZE",
                                                   "what its keys may hold together, like 1GB"};
static const struct tool_option option_evict = {"--evict", "HOW",
                                                "lru, lfu or random; none refuses writes instead"};
static const struct tool_option option_ttl = {"--ttl", "DURATION",
                                              "for a key that is written without a deadline"};
static const struct tool_option option_final_delete = {
    "--final-delete", "DURATION", "drop late saves for this long after a delete"};
static const struct tool_option option_slack = {"--slack", "DURATION",
                                                "renew this much further, and so log less often"};

static enum hf_status read_eviction(const struct job *job, uint64_t *evict, struct hf_error *err)
{
    const char *text = value_of(job, &option_evict);
    enum hf_eviction eviction;
    if (text == NULL)
        return HF_OK;
    if (!hf_eviction_from_text(hf_slice_trim(hf_text(text)), &eviction))
        return hf_fail(err, HF_INVALID, "--evict is '%.64s': give lru, lfu, random or none", text);
    *evict = eviction;
    return HF_OK;
}

static enum hf_status read_policy(const struct job *job, struct hf_space_options *policy,
                                  struct hf_error *err)
{
    *policy = (struct hf_space_options){.size = sizeof(*policy)};
    if (read_setting(job, &option_max_data, SETTING_SIZE, &policy->max_data, err) != HF_OK ||
        read_setting(job, &option_ttl, SETTING_DURATION, &policy->ttl_ms, err) != HF_OK ||
        read_setting(job, &option_final_delete, SETTING_DURATION, &policy->final_delete_ms, err) !=
            HF_OK ||
        read_setting(job, &option_slack, SETTING_DURATION, &policy->slack_ms, err) != HF_OK)
        return HF_INVALID;
    return read_eviction(job, &policy->evict, err);
}

static enum hf_status run_space_set(struct job *job, struct hf_error *err)
{
    struct hf_slice prefix;
    struct hf_space_options policy;
    if (read_key(job, 0, &prefix, err) != HF_OK || read_policy(job, &policy, err) != HF_OK)
        return HF_INVALID;
    if (!has(job, &option_key_base64) && prefix.size > 0 && prefix.data[prefix.size - 1] == '*')
        return hf_fail(err, HF_INVALID,
                       "a prefix is no pattern: leave out the '*', or use --key-base64 if the keys "
                       "have one there");

    return confirm(job, "set", hf_space_set(use_client(job), prefix, &policy, err));
}

static const struct command space_set_command = {
    .name = "space set",
    .operands = "PREFIX",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_max_data, &option_evict, &option_ttl, &option_final_delete,
                       &option_slack, &option_key_base64),
    .summary = "Make a space, or change it",
    .details = "An option that is left out keeps its value, and `off` or 0 turns one off. A new\n"
               "space has all of them off.",
    .run = run_space_set,
};

static json_t *json_of_space(const struct hf_space *space)
{
    json_t *object = json_object();
    set_bytes(object, "prefix", space->prefix);
    set_setting(object, "max_data", space->max_data);
    json_object_set_new(object, "evict", json_string(hf_eviction_to_text(space->evict)));
    set_setting(object, "ttl_ms", space->ttl_ms);
    set_setting(object, "final_delete_ms", space->final_delete_ms);
    set_setting(object, "slack_ms", space->slack_ms);
    set_count(object, "keys", space->key_count);
    set_count(object, "data_size", space->data_size);
    json_object_set_new(object, "measuring", json_boolean(space->is_measuring));
    set_count(object, "evicted", space->evicted_count);
    set_count(object, "dropped", space->dropped_count);
    return object;
}

static void print_spaces_json(const struct hf_space_list *list)
{
    json_t *spaces = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(spaces, json_of_space(list->at[i]));
    print_json(json_pack("{s:o}", "spaces", spaces), "\n");
}

static void add_row(struct hf_buffer *table, const struct hf_space *space)
{
    const char *or_more = space->is_measuring ? "+" : "";
    const uint64_t durations_ms[] = {space->ttl_ms, space->final_delete_ms, space->slack_ms};
    append_word(table, space->prefix);
    hf_buffer_printf(table, "\t%" PRIu64 "%s\t%s%s", space->key_count, or_more,
                     format_size(space->data_size).text, or_more);
    struct quantity max_data = format_size(space->max_data);
    hf_buffer_printf(table, "\t%s\t%s", space->max_data == 0 ? "-" : max_data.text,
                     hf_eviction_to_text(space->evict));
    for (size_t i = 0; i < HF_COUNT_OF(durations_ms); i++) {
        struct quantity duration = format_duration(durations_ms[i]);
        hf_buffer_printf(table, "\t%s", durations_ms[i] == 0 ? "-" : duration.text);
    }
    hf_buffer_printf(table, "\t%" PRIu64 "\t%" PRIu64 "\n", space->evicted_count,
                     space->dropped_count);
}

static void print_spaces_text(const struct hf_space_list *list)
{
    struct hf_buffer table = {0};
    hf_buffer_printf(
        &table,
        "PREFIX\tKEYS\tDATA\tMAX-DATA\tEVICT\tTTL\tFINAL-DELETE\tSLACK\tEVICTED\tDROPPED\n");
    for (size_t i = 0; i < list->count; i++)
        add_row(&table, list->at[i]);
    print_columns(hf_buffer_view(&table));
    hf_buffer_free(&table);
}

static enum hf_status run_space_list(struct job *job, struct hf_error *err)
{
    struct hf_space_list *list;
    enum hf_status status = hf_space_list(use_client(job), NULL, &list, err);
    if (status != HF_OK)
        return status;
    (job->json ? print_spaces_json : print_spaces_text)(list);
    hf_space_list_free(list);
    return HF_OK;
}

static const struct command space_list_command = {
    .name = "space list",
    .operands = "",
    .summary = "List the spaces, and what they hold",
    .details = "EVICTED counts keys, and DROPPED late saves, since the space was made. A `+`\n"
               "means that keys from before the space are still being counted.",
    .run = run_space_list,
};

static enum hf_status run_space_remove(struct job *job, struct hf_error *err)
{
    struct hf_slice prefix;
    if (read_key(job, 0, &prefix, err) != HF_OK)
        return HF_INVALID;

    return confirm(job, "removed", hf_space_remove(use_client(job), prefix, NULL, err));
}

static const struct command space_remove_command = {
    .name = "space remove",
    .operands = "PREFIX",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_key_base64),
    .summary = "Remove a space, but not its keys",
    .details = "They keep their deadlines. Exits 1 if there is no such space.",
    .run = run_space_remove,
};

const struct command space_command = {
    .name = "space",
    .operands = "COMMAND",
    .summary = "Give a key prefix a policy, as for a cache",
    .details = "A key belongs to the space with the longest prefix that it starts with.",
    .family = COMMANDS(&space_set_command, &space_list_command, &space_remove_command),
};
