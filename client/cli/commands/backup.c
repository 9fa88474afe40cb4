/* `holdfast backup` and `holdfast restore`: their options, and what they print. client/backup does
 * the work. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/plural.h"
#include "client/backup/backup.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/progress.h"
#include "client/cli/readers.h"
#include "client/cli/stop.h"
#include "client/cli/units.h"

static const struct tool_option option_check = {"--check", NULL,
                                                "only verify the file, with no group"};
static const struct tool_option option_above_epoch = {
    "--above-epoch", "N", "the last epoch that the lost group is known to have had"};

struct display {
    struct progress progress;
    int stop_fd;
};

static bool on_progress(void *context, enum backup_stage stage, uint64_t done, uint64_t size)
{
    static const char *const doings[] = {[BACKUP_FETCHING] = "backing up",
                                         [BACKUP_CHECKING] = "verifying",
                                         [BACKUP_LOADING] = "restoring"};
    struct display *display = context;
    if (stage == BACKUP_PREPARING)
        show_progress(&display->progress, "the primary is making a copy");
    else
        show_share(&display->progress, doings[stage], done, size);
    return !is_stop_asked(display->stop_fd);
}

static enum hf_status prepare(const struct job *job, struct display *display, uint32_t *patience_ms,
                              struct hf_error *err)
{
    uint64_t wait_ms = OUTAGE_WAIT_MS;
    if (read_duration(job, &option_outage_wait, 1, DAY_MS, &wait_ms, err) != HF_OK)
        return HF_INVALID;
    if (job->operands[0][0] == '\0' || strcmp(job->operands[0], "-") == 0)
        return hf_fail(err, HF_INVALID, "a backup is read twice, so it needs a file: name one");
    *patience_ms = (uint32_t)wait_ms;
    display->progress = begin_progress();
    return listen_for_stop(&display->stop_fd, err) == HF_OK ? HF_OK : HF_IO;
}

static json_t *json_of_backup(const struct backup_file *file)
{
    const Hf__Manifest *manifest = file->manifest;
    json_t *object = json_object();
    set_bytes(object, "group", hf_text(manifest->group));
    set_bytes(object, "release", hf_text(manifest->release));
    set_count(object, "taken_ms", manifest->taken_ms);
    json_object_set_new(object, "entry",
                        json_of_version((struct hf_version){manifest->epoch, manifest->index}));
    set_count(object, "keys", manifest->key_count);
    set_count(object, "sessions", manifest->session_count);
    set_count(object, "size", file->copy_start + manifest->copy_size);
    return object;
}

/* `epoch` is that of a group which was restored, or 0. */
static void print_outcome(const struct job *job, const char *done, const struct backup_file *file,
                          uint64_t epoch)
{
    const Hf__Manifest *manifest = file->manifest;
    if (job->json) {
        json_t *object = json_of_backup(file);
        if (epoch != 0)
            set_count(object, "epoch", epoch);
        print_json(object, "\n");
        return;
    }
    printf("%s %s and %s (%s) of group ", done, hf_plural(manifest->key_count, "key", "keys").text,
           hf_plural(manifest->session_count, "session", "sessions").text,
           format_size(file->copy_start + manifest->copy_size).text);
    print_word(hf_text(manifest->group));
    fputs(", as of ", stdout);
    print_time(manifest->taken_ms);
    if (epoch != 0)
        printf("; the epoch is now %" PRIu64, epoch);
    putchar('\n');
}

static enum hf_status run_backup(struct job *job, struct hf_error *err)
{
    struct display display;
    uint32_t patience_ms;
    enum hf_status status = prepare(job, &display, &patience_ms, err);
    if (status != HF_OK)
        return status;
    struct backup_file file = {0};
    status = backup_fetch(use_client(job), job->operands[0], patience_ms,
                          (struct backup_watcher){on_progress, &display}, &file, err);
    clear_progress(&display.progress);
    if (status == HF_OK)
        print_outcome(job, "backed up", &file, 0);
    else
        hf_error_wrap(err, "no backup was taken");
    backup_file_free(&file);
    return status;
}

static enum hf_status load(struct job *job, struct restore_job *restore, struct hf_error *err)
{
    fputs("A restore brings back what was deleted since the backup: ended sessions, finished\n"
          "messages, removed users and old passwords too. What was written since is not in it.\n",
          stderr);
    enum hf_status status = backup_load(use_client(job), restore, err);
    bool may_have_begun = status == HF_UNAVAILABLE || status == HF_OUTCOME_UNKNOWN;
    if (status != HF_OK && (restore->has_begun || may_have_begun))
        hf_error_advise(err, "the group serves nothing while `holdfast status` says that a "
                             "restore is unfinished: run it again");
    return status;
}

static enum hf_status run_restore(struct job *job, struct hf_error *err)
{
    struct display display;
    struct backup_file file = {0};
    struct restore_job restore = {&file, .watcher = {on_progress, &display}};
    if (read_count(job, &option_above_epoch, UINT32_MAX, &restore.above_epoch, err) != HF_OK)
        return HF_INVALID;
    enum hf_status status = prepare(job, &display, &restore.patience_ms, err);
    if (status != HF_OK)
        return status;
    file.fd = open(job->operands[0], O_RDONLY | O_NONBLOCK | O_CLOEXEC); /* It may be a pipe. */
    if (file.fd < 0)
        return hf_fail_errno(err, HF_IO, "open %s", job->operands[0]);

    bool only_checks = has(job, &option_check);
    status = backup_file_check(&file, restore.watcher, err);
    clear_progress(&display.progress);
    if (status != HF_OK)
        hf_error_wrap(err, "%s%s", only_checks ? "" : "nothing was restored: ", job->operands[0]);
    else if (!only_checks)
        status = load(job, &restore, err);
    clear_progress(&display.progress);
    if (status == HF_OK)
        print_outcome(job, only_checks ? "verified" : "restored", &file, restore.epoch);
    backup_file_free(&file);
    close(file.fd);
    return status;
}

const struct command backup_command = {
    .name = "backup",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_outage_wait),
    .summary = "Copy all that the group holds to a file, while it serves",
    .details = "The copy is of one instant, and has every write that was acknowledged before the\n"
               "command began. FILE is private to its owner, and is replaced only by a backup\n"
               "that is whole.",
    .run = run_backup,
};

const struct command restore_command = {
    .name = "restore",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_check, &option_above_epoch, &option_outage_wait),
    .summary = "Load a backup into a new, empty group",
    .details = "This brings back what was deleted since the backup. The file is verified first.\n"
               "Deadlines are kept, and the backup's users replace the group's. The group serves\n"
               "nothing until the restore is finished; after an interruption, run it again.",
    .run = run_restore,
};
