/* The commands on keys. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "proto/limits.h"

#define KEYS_PER_PAGE 1000

static const struct tool_option option_ttl = {"--ttl", "DURATION",
                                              "expire after this long, like 90s, 30m or 12h"};
static const struct tool_option option_keep_ttl = {"--keep-ttl", NULL,
                                                   "keep the deadline that the key has"};
static const struct tool_option option_if_absent = {"--if-absent", NULL,
                                                    "only if the key does not exist"};
static const struct tool_option option_if_present = {"--if-present", NULL,
                                                     "only if the key exists"};
static const struct tool_option option_if_version = {"--if-version", "VERSION",
                                                     "only at this version, from `get --json`"};
static const struct tool_option option_stdin = {
    "--stdin", NULL, "take the value from standard input, byte for byte"};
static const struct tool_option option_raw = {"--raw", NULL, "add no newline to the value"};

static enum hf_status read_ttl(const struct job *job, struct hf_write_options *write,
                               struct hf_error *err)
{
    write->keep_ttl = has(job, &option_keep_ttl);
    if (!has(job, &option_ttl))
        return HF_OK;
    if (write->keep_ttl)
        return hf_fail(err, HF_INVALID, "--ttl and --keep-ttl exclude each other: give only one");
    if (read_duration(job, &option_ttl, 0, UINT64_MAX, &write->ttl_ms, err) != HF_OK)
        return HF_INVALID;
    if (write->ttl_ms == 0)
        return hf_fail(err, HF_INVALID, "--ttl is 0: give at least 1ms, or leave it out");
    return HF_OK;
}

static enum hf_status read_condition(const struct job *job, struct hf_write_options *write,
                                     struct hf_error *err)
{
    if (has(job, &option_if_absent) + has(job, &option_if_present) + has(job, &option_if_version) >
        1)
        return hf_fail(err, HF_INVALID,
                       "--if-absent, --if-present and --if-version exclude each other: give one");
    if (has(job, &option_if_absent))
        write->condition = HF_IF_ABSENT;
    if (has(job, &option_if_present))
        write->condition = HF_IF_PRESENT;
    if (!has(job, &option_if_version))
        return HF_OK;

    write->condition = HF_IF_VERSION;
    return read_version(value_of(job, &option_if_version), &write->version, err);
}

static enum hf_status read_write_options(const struct job *job, struct hf_write_options *write,
                                         struct hf_error *err)
{
    *write = (struct hf_write_options){.size = sizeof(*write)};
    enum hf_status status = read_ttl(job, write, err);
    return status == HF_OK ? read_condition(job, write, err) : status;
}

static json_t *object_for_key(struct hf_slice key)
{
    json_t *object = json_object();
    set_bytes(object, "key", key);
    return object;
}

static void print_key_with(struct hf_slice key, const char *name, json_t *value)
{
    json_t *object = object_for_key(key);
    json_object_set_new(object, name, value);
    print_json(object, "\n");
}

static json_t *json_of_ttl(int64_t ttl_ms)
{
    return ttl_ms == HF_NO_TTL ? json_null() : json_integer(ttl_ms);
}

static enum hf_status run_get(struct job *job, struct hf_error *err)
{
    struct hf_slice key;
    if (check_raw(job, &option_raw, err) != HF_OK || read_key(job, 0, &key, err) != HF_OK)
        return HF_INVALID;

    struct hf_record *record;
    enum hf_status status = hf_get(use_client(job), key, NULL, &record, err);
    if (status != HF_OK)
        return status;
    if (job->json) {
        json_t *object = object_for_key(key);
        set_bytes(object, "value", record->value);
        json_object_set_new(object, "version", json_of_version(record->version));
        json_object_set_new(object, "ttl_ms", json_of_ttl(record->ttl_ms));
        print_json(object, "\n");
    } else {
        print_value(record->value, has(job, &option_raw));
    }
    hf_record_free(record);
    return HF_OK;
}

const struct command get_command = {
    .name = "get",
    .operands = "KEY",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_raw, &option_key_base64),
    .summary = "Print a key's value",
    .details = "With --json, its version and time left too. Exits 1 if there is no such key.",
    .run = run_get,
};

static enum hf_status run_set(struct job *job, struct hf_error *err)
{
    bool has_value = job->operand_count == 2;
    if (has_value == has(job, &option_stdin))
        return hf_fail(err, HF_INVALID,
                       "set needs one value: write `holdfast set KEY VALUE` or "
                       "`holdfast set KEY --stdin`");
    struct hf_slice key;
    struct hf_write_options write;
    if (read_key(job, 0, &key, err) != HF_OK || read_write_options(job, &write, err) != HF_OK)
        return HF_INVALID;
    struct hf_slice value = hf_text(has_value ? job->operands[1] : "");
    enum hf_status status =
        has_value ? HF_OK : read_standard_input(job, "the value", HF_VALUE_LIMIT, &value, err);
    if (status != HF_OK)
        return status;

    struct hf_version version;
    status = hf_set(use_client(job), key, value, &write, &version, err);
    if (status == HF_OK && job->json)
        print_key_with(key, "version", json_of_version(version));
    return status;
}

const struct command set_command = {
    .name = "set",
    .operands = "KEY VALUE",
    .fewest_operands = 1,
    .most_operands = 2,
    .options = OPTIONS(&option_ttl, &option_keep_ttl, &option_if_absent, &option_if_present,
                       &option_if_version, &option_stdin, &option_key_base64),
    .summary = "Store a value",
    .details = "Without --ttl or --keep-ttl the key does not expire. With --stdin, leave out\n"
               "VALUE. Exits 1 if a condition is false.",
    .run = run_set,
};

static enum hf_status run_del(struct job *job, struct hf_error *err)
{
    struct hf_slice key;
    struct hf_write_options write;
    if (read_key(job, 0, &key, err) != HF_OK || read_write_options(job, &write, err) != HF_OK)
        return HF_INVALID;

    enum hf_status status = hf_delete(use_client(job), key, &write, err);
    if (status == HF_OK && job->json)
        print_key_with(key, "deleted", json_true());
    return status;
}

const struct command del_command = {
    .name = "del",
    .operands = "KEY",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_if_version, &option_key_base64),
    .summary = "Delete a key",
    .details = "Exits 1 if there is no such key, or if it has another version.",
    .run = run_del,
};

static enum hf_status run_incr(struct job *job, struct hf_error *err)
{
    int64_t delta;
    struct hf_slice key;
    struct hf_write_options write;
    if (read_delta(job->operand_count == 2 ? job->operands[1] : "1", &delta, err) != HF_OK ||
        read_key(job, 0, &key, err) != HF_OK || read_write_options(job, &write, err) != HF_OK)
        return HF_INVALID;

    int64_t sum;
    enum hf_status status = hf_increment(use_client(job), key, delta, &write, &sum, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_key_with(key, "value", json_integer(sum));
    else
        printf("%" PRId64 "\n", sum);
    return HF_OK;
}

const struct command incr_command = {
    .name = "incr",
    .operands = "KEY [DELTA]",
    .fewest_operands = 1,
    .most_operands = 2,
    .options = OPTIONS(&option_ttl, &option_key_base64),
    .summary = "Add to a counter and print the sum",
    .details = "DELTA is 1 unless given, and may be negative. A missing key counts as 0.\n"
               "--ttl applies only if this creates the key.",
    .run = run_incr,
};

static enum hf_status run_ttl(struct job *job, struct hf_error *err)
{
    struct hf_slice key;
    if (read_key(job, 0, &key, err) != HF_OK)
        return HF_INVALID;

    int64_t ttl_ms;
    enum hf_status status = hf_ttl(use_client(job), key, NULL, &ttl_ms, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_key_with(key, "ttl_ms", json_of_ttl(ttl_ms));
    else if (ttl_ms == HF_NO_TTL)
        puts("none");
    else
        printf("%" PRId64 "\n", ttl_ms / 1000 + (ttl_ms % 1000 != 0));
    return HF_OK;
}

const struct command ttl_command = {
    .name = "ttl",
    .operands = "KEY",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_key_base64),
    .summary = "Print the seconds that a key has left",
    .details = "Rounds up, and prints `none` for a key that does not expire. --json gives\n"
               "milliseconds. Exits 1 if there is no such key.",
    .run = run_ttl,
};

static void print_page(const struct hf_key_page *page, bool json, uint64_t *printed)
{
    for (size_t i = 0; i < page->key_count; i++, ++*printed) {
        if (json) {
            fputs(*printed == 0 ? "" : ",", stdout);
            print_json(object_for_key(page->keys[i]), "");
        } else {
            print_key_line(page->keys[i]);
        }
    }
}

/* Holds one page at a time. A scan that fails leaves its JSON open, so it cannot pass for whole. */
static enum hf_status run_scan(struct job *job, struct hf_error *err)
{
    struct hf_slice prefix;
    if (read_key(job, 0, &prefix, err) != HF_OK)
        return HF_INVALID;

    struct hf_key_page *page = NULL;
    uint64_t printed = 0;
    do {
        struct hf_key_page *previous = page;
        enum hf_status status =
            hf_scan(use_client(job), prefix, previous == NULL ? hf_text("") : previous->next,
                    KEYS_PER_PAGE, NULL, &page, err);
        if (status == HF_OK && job->json && previous == NULL)
            fputs("{\"keys\":[", stdout);
        hf_key_page_free(previous);
        if (status != HF_OK)
            return status;
        print_page(page, job->json, &printed);
    } while (!page->done && !ferror(stdout));
    if (job->json && page->done)
        puts("]}");
    hf_key_page_free(page);
    return HF_OK;
}

const struct command scan_command = {
    .name = "scan",
    .operands = "[PREFIX]",
    .most_operands = 1,
    .options = OPTIONS(&option_key_base64),
    .summary = "List the keys that start with a prefix",
    .details = "Prints one key a line. A key that is not plain text is in double quotes, with\n"
               "\\xHH for its other bytes. --timeout applies to each page of keys.",
    .run = run_scan,
};
