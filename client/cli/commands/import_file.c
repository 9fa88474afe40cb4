#include "client/cli/commands/import_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/backup/file.h"
#include "client/cli/lines.h"
#include "client/cli/records.h"
#include "client/import/intake.h"

struct file_import {
    int fd;
    off_t start;   /* Negative if it cannot be read twice. */
    uint64_t size; /* From there. */
    struct intake *intake;
    struct progress *progress;
    struct fault fault;
};

static void show(const struct file_import *import, bool writes, const struct line_reader *lines,
                 uint64_t done)
{
    if (import->start >= 0)
        show_share(import->progress, writes ? "importing" : "verifying", done, import->size);
    else
        show_progress(import->progress, "importing: line %" PRIu64, lines->line_count);
}

static enum hf_status read_through(struct file_import *import, bool writes, struct hf_error *err)
{
    struct line_reader lines = {.fd = import->fd, .limit = RECORD_LINE_LIMIT};
    struct record_reader records = {.value_limit = intake_value_limit(import->intake)};
    enum hf_status status = HF_OK;
    for (uint64_t done = 0; status == HF_OK && !is_faulty(&import->fault);) {
        struct hf_slice line;
        size_t count;
        status = read_lines(&lines, &line, 1, &count, err);
        if (status != HF_OK || count == 0)
            break;
        status = read_record(&records, line, err);
        if (status != HF_OK)
            hf_error_wrap(err, "line %" PRIu64, lines.line_count);
        else if (writes)
            intake_add(import->intake, &records.piece);
        done += line.size + 1;
        show(import, writes, &lines, done);
    }
    if (status == HF_OK && !is_faulty(&import->fault) && records.piece.has_more)
        status = hf_fail(err, HF_INVALID,
                         "line %" PRIu64 ": \"more\" promises another line: is the file cut short?",
                         lines.line_count);
    free_record_reader(&records);
    hf_buffer_free(&lines.pending);
    return status;
}

/* Two files are easily taken for an export. */
static enum hf_status refuse_other_formats(const struct file_import *import, struct hf_error *err)
{
    char head[sizeof(BACKUP_MAGIC) - 1] = {0};
    if (pread(import->fd, head, sizeof(head), import->start) < 0)
        return hf_fail_errno(err, HF_IO, "read the input");
    if (memcmp(head, BACKUP_MAGIC, sizeof(head)) == 0)
        return hf_fail(err, HF_INVALID, "the file is a backup: give it to `holdfast restore`");
    if (memcmp(head, "REDIS0", 6) == 0 || memcmp(head, "VALKEY0", 7) == 0)
        return hf_fail(err, HF_INVALID,
                       "the file is an RDB dump: start a Redis or Valkey on it, and import from "
                       "that one's URL");
    return HF_OK;
}

static enum hf_status verify(struct file_import *import, struct hf_error *err)
{
    struct stat facts;
    if (fstat(import->fd, &facts) != 0 || !S_ISREG(facts.st_mode))
        return HF_OK;
    import->start = lseek(import->fd, 0, SEEK_CUR);
    import->size = (uint64_t)(facts.st_size - import->start);
    enum hf_status status = refuse_other_formats(import, err);
    if (status == HF_OK)
        status = read_through(import, false, err);
    if (status == HF_OK && lseek(import->fd, import->start, SEEK_SET) < 0)
        status = hf_fail_errno(err, HF_IO, "read the input again");
    if (status != HF_OK)
        hf_error_wrap(err, "nothing was imported");
    return status;
}

enum hf_status import_file(struct hf_client *client, const char *path, uint64_t patience_ms,
                           struct progress *progress, struct tally *tally, struct hf_error *err)
{
    struct file_import import = {.start = -1, .progress = progress};
    import.fd = strcmp(path, "-") == 0 ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (import.fd < 0)
        return hf_fail_errno(err, HF_IO, "open %s", path);
    import.intake = intake_open(client, patience_ms, tally, &import.fault);
    enum hf_status status = verify(&import, err);
    if (status == HF_OK)
        status = read_through(&import, true, err);
    intake_close(import.intake);
    if (import.fd != STDIN_FILENO)
        close(import.fd);
    if (status != HF_OK || !is_faulty(&import.fault))
        return status;
    *err = import.fault.error;
    return import.fault.status;
}
