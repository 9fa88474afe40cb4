/* `holdfast export`: its options, and the file. client/import reads the keys. */
#include <unistd.h>

#include "base/draft.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/plural.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/progress.h"
#include "client/cli/readers.h"
#include "client/cli/records.h"
#include "client/cli/stop.h"
#include "client/import/export.h"
#include "proto/limits.h"

#define WRITE_SIZE (256 * HF_KIB)

static const struct tool_option option_prefix = {"--prefix", "PREFIX",
                                                 "only the keys that start with it"};
static const struct tool_option option_database = {"--database", "N", "only that database"};

struct output {
    const char *path; /* NULL for standard output. */
    struct hf_draft draft;
    uint64_t written_size;
    int stop_fd;
    struct hf_buffer lines;
    bool is_amid_key;
    uint64_t key_count;
    struct progress progress;
};

static int add_text(const char *text, size_t size, void *lines)
{
    hf_buffer_append(lines, hf_slice_of(text, size));
    return 0;
}

static enum hf_status flush(struct output *output, struct hf_error *err)
{
    struct hf_slice lines = hf_buffer_view(&output->lines);
    enum hf_status status = HF_OK;
    if (output->path == NULL && lines.size > 0 && fwrite(lines.data, lines.size, 1, stdout) != 1)
        status = hf_fail_errno(err, HF_IO, "write standard output");
    else if (output->path != NULL && is_stop_asked(output->stop_fd))
        status = hf_fail(err, HF_CANCELLED, "interrupted");
    else if (output->path != NULL)
        status = hf_file_write_at(output->draft.fd, output->path, lines, output->written_size, err);
    output->written_size += lines.size;
    hf_buffer_clear(&output->lines);
    return status;
}

static enum hf_status on_piece(void *context, const struct piece *piece, struct hf_error *err)
{
    struct output *output = context;
    if (piece->part_count == 0 && (piece->has_more || !output->is_amid_key))
        return HF_OK;
    json_t *record = json_of_piece(piece);
    (void)json_dump_callback(record, add_text, &output->lines, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(record);
    hf_buffer_append(&output->lines, HF_LITERAL("\n"));
    output->is_amid_key = piece->has_more;
    output->key_count += !piece->has_more;
    show_progress(&output->progress, "exporting: %s",
                  hf_plural(output->key_count, "key", "keys").text);
    return hf_buffer_size(&output->lines) < WRITE_SIZE ? HF_OK : flush(output, err);
}

static enum hf_status read_plan(const struct job *job, struct export_plan *plan,
                                struct hf_error *err)
{
    uint64_t database = 0;
    uint64_t wait_ms = OUTAGE_WAIT_MS;
    *plan = (struct export_plan){.prefix = HF_LITERAL(""), .on_piece = on_piece};
    if (read_text(job, &option_prefix, &plan->prefix, err) != HF_OK ||
        read_duration(job, &option_outage_wait, 1, DAY_MS, &wait_ms, err) != HF_OK)
        return HF_INVALID;
    const char *given = value_of(job, &option_database);
    if (given != NULL &&
        (!hf_parse_u64(hf_slice_trim(hf_text(given)), &database) || database >= HF_DATABASE_COUNT))
        return hf_fail(err, HF_INVALID, "--database is a number from 0 to %d",
                       HF_DATABASE_COUNT - 1);
    plan->databases = given != NULL ? UINT32_C(1) << database : UINT32_MAX;
    plan->patience_ms = (uint32_t)wait_ms;
    return HF_OK;
}

static enum hf_status run_export(struct job *job, struct hf_error *err)
{
    struct export_plan plan;
    if (read_plan(job, &plan, err) != HF_OK)
        return HF_INVALID;
    struct output output = {.progress = begin_progress()};
    plan.context = &output;
    if (job->operand_count == 0 || strcmp(job->operands[0], "-") == 0) {
        output.progress.has_terminal &= !isatty(STDOUT_FILENO);
    } else {
        output.path = job->operands[0];
        if (listen_for_stop(&output.stop_fd, err) != HF_OK ||
            hf_draft_begin(&output.draft, output.path, err) != HF_OK)
            return HF_IO;
    }

    enum hf_status status = export_run(use_client(job), &plan, err);
    if (status == HF_OK)
        status = flush(&output, err);
    hf_buffer_free(&output.lines);
    clear_progress(&output.progress);
    if (output.path == NULL)
        return status;
    status = hf_draft_end(&output.draft, status, err);
    if (status != HF_OK)
        hf_error_wrap(err, "nothing was exported");
    else if (job->json)
        print_count(job, "exported", output.key_count);
    else
        printf("exported %s\n", hf_plural(output.key_count, "key", "keys").text);
    return status;
}

const struct command export_command = {
    .name = "export",
    .operands = "[FILE]",
    .most_operands = 1,
    .options = OPTIONS(&option_prefix, &option_database, &option_outage_wait),
    .summary = "Write the keys as JSON Lines",
    .details = "Writes strings, hashes and sets with their deadlines, to standard output unless\n"
               "FILE is named, for `holdfast import` or any other program. It is not of one\n"
               "instant, and has no sessions or queues: `holdfast backup` is for those.",
    .run = run_export,
};
