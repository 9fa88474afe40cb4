/* Taking a backup. */
#include <fcntl.h>

#include "base/draft.h"
#include "base/file.h"
#include "client/backup/backup.h"
#include "client/op/op.h"
#include "proto/frame.h"

struct fetch {
    struct hf_client *client;
    const char *path;
    int fd;
    Hf__Backup begin;
    Hf__ReadBackup read;
    const Hf__BackupPart *part; /* The last answer, in `arena`. */
    struct hf_arena arena;
    uint64_t file_size;
};

static struct fetch *fetch_of(const struct hf_op *op)
{
    return *(struct fetch **)op->state;
}

static void set_body(struct hf_op *op, Hf__Request *request)
{
    struct fetch *fetch = fetch_of(op);
    if (fetch->part == NULL) {
        request->body_case = HF__REQUEST__BODY_BACKUP;
        request->backup = &fetch->begin;
    } else {
        request->body_case = HF__REQUEST__BODY_READ_BACKUP;
        request->read_backup = &fetch->read;
    }
}

static enum hf_status decode(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct fetch *fetch = fetch_of(op);
    const Hf__BackupPart *part = reply->response->backup_part;
    if (part == NULL)
        return HF_CORRUPT;
    bool has_more = part->manifest != NULL && fetch->read.offset < part->manifest->copy_size;
    if (has_more != (part->bytes.len > 0))
        return HF_CORRUPT;
    hf_arena_free(&fetch->arena);
    fetch->arena = hf_reply_take_arena(reply);
    fetch->part = part;
    fetch->read.id = part->id;
    return HF_OK;
}

/* A `timeout_ms` of 0 is the client's own. */
static enum hf_status ask(struct fetch *fetch, uint32_t timeout_ms, struct hf_error *err)
{
    static const struct hf_op_type type = {.set_body = set_body, .decode = decode};
    struct hf_op *op = hf_op_create(&type, &fetch, sizeof(struct fetch *));
    hf_op_take_options(op, &(struct hf_call_options){.size = sizeof(struct hf_call_options),
                                                     .timeout_ms = timeout_ms});
    return hf_op_run(fetch->client, op, err);
}

static enum hf_status append(struct fetch *fetch, struct hf_slice bytes, struct hf_error *err)
{
    enum hf_status status = hf_file_write_at(fetch->fd, fetch->path, bytes, fetch->file_size, err);
    /* One sync of it all would stall a member that shares the disk. Failures show in that sync. */
    (void)sync_file_range(fetch->fd, (off_t)fetch->file_size, (off_t)bytes.size,
                          SYNC_FILE_RANGE_WRITE);
    fetch->file_size += bytes.size;
    return status;
}

static enum hf_status save_part(struct fetch *fetch, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    if (fetch->file_size == 0) {
        struct hf_buffer head = {0};
        backup_put_head(&head, fetch->part->manifest);
        status = append(fetch, hf_buffer_view(&head), err);
        hf_buffer_free(&head);
    }
    fetch->read.offset += fetch->part->bytes.len;
    return status == HF_OK ? append(fetch, hf_slice_of_field(fetch->part->bytes), err) : status;
}

static enum hf_status download(struct fetch *fetch, uint32_t patience_ms,
                               struct backup_watcher watcher, struct hf_error *err)
{
    enum hf_status status = ask(fetch, 0, err);
    if (status != HF_OK)
        return status;
    for (uint64_t size = UINT64_MAX; status == HF_OK && fetch->read.offset < size;) {
        status = ask(fetch, patience_ms, err);
        if (status != HF_OK)
            return status;
        bool is_ready = fetch->part->manifest != NULL;
        if (is_ready) {
            size = fetch->part->manifest->copy_size;
            status = save_part(fetch, err);
        }
        if (status == HF_OK)
            status = backup_report(watcher, is_ready ? BACKUP_FETCHING : BACKUP_PREPARING,
                                   fetch->read.offset, size, err);
    }
    fetch->read.offset = UINT64_MAX;
    (void)ask(fetch, 0, NULL); /* The member discards its copy now, or else soon. */
    return status;
}

enum hf_status backup_fetch(struct hf_client *client, const char *path, uint32_t patience_ms,
                            struct backup_watcher watcher, struct backup_file *file,
                            struct hf_error *err)
{
    struct hf_draft draft;
    enum hf_status status = hf_draft_begin(&draft, path, err);
    if (status != HF_OK)
        return status;
    struct fetch fetch = {client,      path, draft.fd, HF__BACKUP__INIT, HF__READ_BACKUP__INIT,
                          .part = NULL};
    status = download(&fetch, patience_ms, watcher, err);
    hf_arena_free(&fetch.arena);
    file->fd = draft.fd;
    if (status == HF_OK)
        status = backup_file_check(file, watcher, err);
    file->fd = -1;
    return hf_draft_end(&draft, status, err);
}
