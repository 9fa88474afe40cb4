/* `holdfast import`: its options, its signals and what it prints. client/import does the work. */
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/plural.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/import_file.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/stop.h"
#include "client/cli/units.h"
#include "client/import/import.h"

static const struct tool_option option_follow = {"--follow", NULL,
                                                 "go on with what happens next, until Ctrl-C"};
static const struct tool_option option_state = {"--state", "FILE",
                                                "remember what was copied, for the next import"};
static const struct tool_option option_source_password_file = {"--source-password-file", "FILE",
                                                               "the source's password"};

static const struct {
    const char *name;
    const char *why;
} reasons[SKIP_REASON_COUNT] = {
    [SKIP_LIST] = {"list", "holdfast has no lists"},
    [SKIP_SORTED_SET] = {"zset", "holdfast has no sorted sets (zset)"},
    [SKIP_STREAM] = {"stream", "holdfast has no streams"},
    [SKIP_OTHER_TYPE] = {"other_type", "the type is a module's"},
    [SKIP_LONG_KEY] = {"long_key", "the key is longer than 16 KiB"},
    [SKIP_LONG_FIELD] = {"long_field", "a field or member is longer than 16 KiB"},
    [SKIP_LARGE_VALUE] = {"large_value", "a value is larger than the group's --max-value"},
    [SKIP_FIELD_DEADLINES] = {"field_deadlines", "fields have deadlines of their own"},
    [SKIP_FAR_DATABASE] = {"far_database", "holdfast has only databases 0 to 15"},
    [SKIP_NEWER_HERE] = {"newer_on_holdfast", "holdfast has the key, with a later deadline"},
    [SKIP_DELETED_HERE] = {"deleted_on_holdfast", "the copy was deleted on holdfast"},
};

struct display {
    bool json;
    struct progress progress;
    uint64_t began_us;
    struct tally tally;
};

/* ---- Options ---- */

/* Other users of the machine can read a process's arguments. */
static void blot_out_login(char *url)
{
    char *start = strstr(url, "://");
    char *end = strrchr(url, '@');
    if (start != NULL && end != NULL && end > start)
        memset(start + 3, '*', (size_t)(end - start - 3));
}

static enum hf_status read_password(const struct job *job, struct hf_secret *password,
                                    struct hf_error *err)
{
    const char *path = value_of(job, &option_source_password_file);
    if (path == NULL)
        return HF_OK;
    if (password->size > 0)
        return hf_fail(err, HF_INVALID,
                       "the URL has a password, and so has --source-password-file: give only one");
    if (hf_secret_load(path, password, err) == HF_OK)
        return HF_OK;
    hf_error_wrap(err, "check --source-password-file");
    return HF_INVALID;
}

static enum hf_status read_plan(const struct job *job, struct import_plan *plan,
                                struct hf_error *err)
{
    *plan = (struct import_plan){.state_path = value_of(job, &option_state),
                                 .timeout_ms = 5000,
                                 .wait_ms = OUTAGE_WAIT_MS,
                                 .follows = has(job, &option_follow)};
    char *url = job->operands[0];
    struct hf_slice path;
    if (source_url_parse(hf_text(url), &plan->url, err) != HF_OK ||
        read_password(job, &plan->url.password, err) != HF_OK ||
        read_text(job, &option_state, &path, err) != HF_OK ||
        read_duration(job, &option_timeout, 1, DAY_MS, &plan->timeout_ms, err) != HF_OK ||
        read_duration(job, &option_outage_wait, 0, DAY_MS, &plan->wait_ms, err) != HF_OK)
        return HF_INVALID;
    blot_out_login(url);
    return HF_OK;
}

/* ---- Output ---- */

static json_t *json_of_skipped(const struct tally *tally)
{
    json_t *array = json_array();
    for (size_t reason = 0; reason < SKIP_REASON_COUNT; reason++) {
        const struct skipped *skipped = &tally->skipped[reason];
        if (skipped->count == 0)
            continue;
        json_t *examples = json_array();
        for (size_t i = 0; i < skipped->example_count; i++) {
            const struct example *example = &skipped->examples[i];
            json_t *object = json_pack("{s:i}", "database", (int)example->database);
            set_bytes(object, "key", hf_slice_of(example->bytes, example->size));
            json_array_append_new(examples, object);
        }
        json_array_append_new(array,
                              json_pack("{s:s, s:I, s:o}", "reason", reasons[reason].name, "count",
                                        (json_int_t)skipped->count, "examples", examples));
    }
    return array;
}

static void print_skipped(const struct tally *tally)
{
    for (size_t reason = 0; reason < SKIP_REASON_COUNT; reason++) {
        const struct skipped *skipped = &tally->skipped[reason];
        if (skipped->count > 0)
            printf("skipped %" PRIu64 ", since %s\n", skipped->count, reasons[reason].why);
        for (size_t i = 0; i < skipped->example_count; i++) {
            printf("  db %u  ", skipped->examples[i].database);
            print_key_line(hf_slice_of(skipped->examples[i].bytes, skipped->examples[i].size));
        }
        if (skipped->example_count > 0 && skipped->count > skipped->example_count)
            printf("  and %" PRIu64 " more\n", skipped->count - skipped->example_count);
    }
}

static void print_counts(FILE *stream, const struct tally *tally)
{
    fprintf(stream, "%" PRIu64 " copied", tally->copied);
    if (tally->renewed > 0)
        fprintf(stream, ", %" PRIu64 " renewed", tally->renewed);
    if (tally->deleted > 0)
        fprintf(stream, ", %" PRIu64 " deleted", tally->deleted);
    if (tally->unchanged > 0)
        fprintf(stream, ", %" PRIu64 " unchanged", tally->unchanged);
    if (tally->expired > 0)
        fprintf(stream, ", %" PRIu64 " expired", tally->expired);
    fprintf(stream, ", %" PRIu64 " skipped", tally_skipped(tally));
}

static void print_report(const struct display *display, const char *event, const char *title)
{
    const struct tally *tally = &display->tally;
    uint64_t elapsed_ms = (hf_clock_us() - display->began_us) / HF_US_PER_MS;
    if (display->json) {
        print_json(json_pack("{s:s, s:I, s:I, s:I, s:I, s:o, s:I, s:I, s:I}", "event", event,
                             "copied", (json_int_t)tally->copied, "renewed",
                             (json_int_t)tally->renewed, "deleted", (json_int_t)tally->deleted,
                             "unchanged", (json_int_t)tally->unchanged, "skipped",
                             json_of_skipped(tally), "keys_before", (json_int_t)tally->keys_before,
                             "elapsed_ms", (json_int_t)elapsed_ms, "expired",
                             (json_int_t)tally->expired),
                   "\n");
        return;
    }
    print_skipped(tally);
    if (tally->keys_before > 0)
        printf("keys that holdfast had before: %" PRIu64 "; those that the source lacks stay\n",
               tally->keys_before);
    printf("%s after %s: ", title, format_seconds(elapsed_ms).text);
    print_counts(stdout, tally);
    putchar('\n');
}

static void print_behind(const struct display *display, const char *cause)
{
    struct hf_error line;
    hf_error_set(&line, "%s", cause);
    hf_make_printable(line.message);
    if (display->json) {
        json_t *object = json_pack("{s:s}", "event", "behind");
        set_bytes(object, "cause", hf_text(line.message));
        print_json(object, "\n");
    } else {
        printf("behind, until every key has been read again: %s\n", line.message);
    }
}

static void show_tally(struct display *display)
{
    const struct tally *tally = &display->tally;
    if (!display->progress.has_terminal)
        return;
    if (tally->is_in_pass)
        fprintf(stderr, "%" PRIu64 "%% of %s: ",
                hf_min(tally->pass_done * 100 / hf_max(tally->pass_size, 1), 100),
                hf_plural(tally->pass_size, "key", "keys").text);
    else
        fputs("following (Ctrl-C ends it): ", stderr);
    print_counts(stderr, tally);
    display->progress.is_shown = true;
}

/* ---- Running ---- */

static void show_stopping(const struct display *display)
{
    if (display->progress.has_terminal)
        fputs("catching up before it ends; Ctrl-C again ends it at once\n", stderr);
}

static void on_event(void *context, enum import_event event, const char *cause)
{
    struct display *display = context;
    clear_progress(&display->progress);
    switch (event) {
    case IMPORT_PROGRESS: show_tally(display); break;
    case IMPORT_CAUGHT_UP: print_report(display, "caught_up", "caught up"); break;
    case IMPORT_BEHIND: print_behind(display, cause); break;
    case IMPORT_STOPPING: show_stopping(display); break;
    }
    (void)fflush(stdout); /* A reader that has left is no reason to stop following. */
}

static enum hf_status from_server(struct job *job, struct display *display, struct hf_error *err)
{
    struct import_plan plan;
    bool has_scheme = strstr(job->operands[0], "://") != NULL;
    if (read_plan(job, &plan, err) != HF_OK) {
        if (!has_scheme)
            hf_error_wrap(err, "no file has that name, and it is no URL");
        return HF_INVALID;
    }
    if (plan.follows && listen_for_stop(&plan.stop_fd, err) != HF_OK)
        return HF_IO;
    plan.on_event = on_event;
    plan.context = display;
    return import_run(use_client(job), &plan, &display->tally, err);
}

static enum hf_status from_file(struct job *job, struct display *display, struct hf_error *err)
{
    uint64_t wait_ms = OUTAGE_WAIT_MS;
    if (has(job, &option_follow) || has(job, &option_state) ||
        has(job, &option_source_password_file))
        return hf_fail(err, HF_INVALID,
                       "--follow, --state and --source-password-file are for a URL, not a file");
    if (read_duration(job, &option_outage_wait, 0, DAY_MS, &wait_ms, err) != HF_OK)
        return HF_INVALID;
    return import_file(use_client(job), job->operands[0], wait_ms, &display->progress,
                       &display->tally, err);
}

static enum hf_status run_import(struct job *job, struct hf_error *err)
{
    struct display display = {job->json, begin_progress(), .began_us = hf_clock_us()};
    bool is_file = strcmp(job->operands[0], "-") == 0 || access(job->operands[0], F_OK) == 0;
    enum hf_status status = (is_file ? from_file : from_server)(job, &display, err);
    clear_progress(&display.progress);
    if (status == HF_OK)
        print_report(&display, "done", "done");
    else if (display.tally.copied > 0)
        hf_error_wrap(err, "stopped with %s copied",
                      hf_plural(display.tally.copied, "key", "keys").text);
    return status;
}

const struct command import_command = {
    .name = "import",
    .operands = "URL|FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .options =
        OPTIONS(&option_follow, &option_outage_wait, &option_state, &option_source_password_file),
    .summary = "Copy the keys of a running Redis or Valkey, or of JSON Lines",
    .details = "URL is redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]. Copies strings, hashes\n"
               "and sets with their deadlines, from every database unless one is named, and\n"
               "lists what it skips. With --follow it keeps up with changes; Ctrl-C or SIGTERM\n"
               "then makes it catch up and exit 0.\n"
               "FILE has what `holdfast export` writes, and is verified first; - is standard\n"
               "input.",
    .run = run_import,
};
