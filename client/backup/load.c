/* Restoring a backup. The group says which frame it wants, so a failover costs only a few. */
#include "base/random.h"
#include "client/backup/backup.h"
#include "client/op/op.h"
#include "proto/copy.h"
#include "proto/frame.h"

struct load {
    struct restore_job *job;
    Hf__Restore begin;
    Hf__RestorePart part;
    bool is_done;
};

static struct load *load_of(const struct hf_op *op)
{
    return *(struct load **)op->state;
}

static void set_body(struct hf_op *op, Hf__Request *request)
{
    struct load *load = load_of(op);
    if (load->job->has_begun) {
        request->body_case = HF__REQUEST__BODY_RESTORE_PART;
        request->restore_part = &load->part;
    } else {
        request->body_case = HF__REQUEST__BODY_RESTORE;
        request->restore = &load->begin;
    }
}

static enum hf_status decode(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct load *load = load_of(op);
    const Hf__RestoreState *state = reply->response->restore_state;
    if (state == NULL || state->offset >= load->begin.manifest->copy_size)
        return HF_CORRUPT;
    load->part.offset = state->offset;
    load->is_done = state->done;
    load->job->epoch = state->epoch;
    load->job->has_begun = true;
    return HF_OK;
}

static enum hf_status send_frame(struct hf_client *client, struct load *load, struct hf_error *err)
{
    static const struct hf_op_type type = {.set_body = set_body, .decode = decode};
    const struct restore_job *job = load->job;
    struct hf_slice frame;
    enum hf_status status = backup_file_frame(job->file, load->part.offset, &frame, err);
    if (status != HF_OK)
        return status;
    load->begin.summary = load->part.frame = hf_field_of(frame);
    struct hf_op *op = hf_op_create(&type, &load, sizeof(struct load *));
    hf_op_take_options(op, &(struct hf_call_options){
                               .size = sizeof(struct hf_call_options),
                               .timeout_ms = job->has_begun ? job->patience_ms : 0,
                           });
    return hf_op_run(client, op, err);
}

enum hf_status backup_load(struct hf_client *client, struct restore_job *job, struct hf_error *err)
{
    struct load load = {job, HF__RESTORE__INIT, HF__RESTORE_PART__INIT, false};
    load.begin.id = load.part.id = hf_random_id();
    load.begin.manifest = (Hf__Manifest *)job->file->manifest;
    load.begin.above_epoch = job->above_epoch;
    load.part.offset = HF_COPY_HEADER_SIZE;
    enum hf_status status = HF_OK;
    while (status == HF_OK && !load.is_done) {
        status = backup_report(job->watcher, BACKUP_LOADING, load.part.offset,
                               load.begin.manifest->copy_size, err);
        if (status == HF_OK)
            status = send_frame(client, &load, err);
    }
    return status;
}
