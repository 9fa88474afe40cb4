#include "client/cli/sessions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/session_output.h"
#include "proto/session_limits.h"

enum hf_status prepare_id(struct job *job, struct hf_error *err)
{
    (void)err;
    job->id = hf_slice_trim(hf_text(job->invocation->operands[0]));
    return HF_OK;
}

/* Reads the operands from `first` on. A value may be secret, so no message quotes one. */
static enum hf_status read_fields(struct job *job, size_t first, struct hf_error *err)
{
    job->field_count = job->invocation->operand_count - first;
    job->fields = hf_alloc((job->field_count + 1) * sizeof(*job->fields));
    for (size_t i = 0; i < job->field_count; i++) {
        const char *pair = job->invocation->operands[first + i];
        const char *equals = strchr(pair, '=');
        if (equals == NULL || equals == pair)
            return hf_fail(err, HF_INVALID, "field %zu has no %s: write FIELD=VALUE", i + 1,
                           equals == NULL ? "'='" : "name");
        job->fields[i].name = hf_slice_of(pair, (size_t)(equals - pair));
        job->fields[i].value = hf_text(equals + 1);
    }
    return HF_OK;
}

static enum hf_status read_cap(struct job *job, struct hf_error *err)
{
    job->session.refuse_at_cap = has(job, OPTION_REFUSE_AT_CAP);
    if (!has(job, OPTION_CAP))
        return job->session.refuse_at_cap
                   ? hf_fail(err, HF_INVALID, "--refuse-at-cap needs --cap: give both")
                   : HF_OK;
    if (!has(job, OPTION_USER))
        return hf_fail(err, HF_INVALID, "--cap needs --user: give both");

    uint64_t cap;
    if (!hf_parse_u64(hf_slice_trim(hf_text(job->invocation->options[OPTION_CAP])), &cap) ||
        cap == 0 || cap > HF_USER_SESSION_LIMIT)
        return hf_fail(err, HF_INVALID, "--cap is out of range: give a number from 1 to %d",
                       HF_USER_SESSION_LIMIT);
    job->session.cap = (uint32_t)cap;
    return HF_OK;
}

static enum hf_status read_session_options(struct job *job, struct hf_error *err)
{
    struct hf_session_options *options = &job->session;
    const uint64_t longest_ms = HF_SESSION_TIMEOUT_LIMIT_MS;
    options->size = sizeof(*options);
    if (read_text(job, OPTION_USER, &options->user, err) != HF_OK ||
        read_duration(job, OPTION_IDLE, 1, longest_ms, &options->idle_ms, err) != HF_OK ||
        read_duration(job, OPTION_ABSOLUTE, 1, longest_ms, &options->absolute_ms, err) != HF_OK ||
        read_duration(job, OPTION_GRACE, 0, HF_GRACE_LIMIT_MS, &options->grace_ms, err) != HF_OK)
        return HF_INVALID;
    if (options->grace_ms > 0 && has(job, OPTION_USER))
        return hf_fail(err, HF_INVALID,
                       "--grace and --user exclude each other, since the old id would be signed "
                       "in too: give only one");
    return read_cap(job, err);
}

/* The library takes version 0.0 for no condition at all. */
static enum hf_status read_expected_version(struct job *job, const char *text, struct hf_error *err)
{
    struct hf_version *version = &job->update.version;
    enum hf_status status = read_version(text, version, err);
    if (status == HF_OK && version->epoch == 0 && version->index == 0)
        return hf_fail(err, HF_INVALID,
                       "no session has version 0.0: give one from `session get --json`");
    return status;
}

/* Reads the id, and the conditions of a write. */
static enum hf_status read_update(struct job *job, struct hf_error *err)
{
    const char *const *options = job->invocation->options;
    job->update.size = sizeof(job->update);
    enum hf_status status = prepare_id(job, err);
    if (status == HF_OK && has(job, OPTION_IF_VERSION))
        status = read_expected_version(job, options[OPTION_IF_VERSION], err);
    if (status == HF_OK && has(job, OPTION_FENCE))
        status = read_token(options[OPTION_FENCE], &job->update.token, err);
    return status;
}

enum hf_status prepare_session_create(struct job *job, struct hf_error *err)
{
    enum hf_status status = read_session_options(job, err);
    return status == HF_OK ? read_fields(job, 0, err) : status;
}

enum hf_status prepare_session_get(struct job *job, struct hf_error *err)
{
    if (has(job, OPTION_RAW) && job->invocation->operand_count < 2)
        return hf_fail(err, HF_INVALID,
                       "--raw needs a field: write `holdfast session get ID FIELD`");
    enum hf_status status = check_raw(job, err);
    return status == HF_OK ? prepare_id(job, err) : status;
}

enum hf_status prepare_session_set(struct job *job, struct hf_error *err)
{
    enum hf_status status = read_update(job, err);
    return status == HF_OK ? read_fields(job, 1, err) : status;
}

enum hf_status prepare_session_del(struct job *job, struct hf_error *err)
{
    job->field_count = job->invocation->operand_count - 1;
    job->fields = hf_alloc(job->field_count * sizeof(*job->fields));
    for (size_t i = 0; i < job->field_count; i++)
        job->fields[i].name = hf_text(job->invocation->operands[1 + i]);
    return read_update(job, err);
}

enum hf_status prepare_session_incr(struct job *job, struct hf_error *err)
{
    const char *delta = job->invocation->operand_count == 3 ? job->invocation->operands[2] : "1";
    enum hf_status status = read_delta(delta, &job->delta, err);
    return status == HF_OK ? read_update(job, err) : status;
}

enum hf_status prepare_session_save(struct job *job, struct hf_error *err)
{
    enum hf_status status = read_update(job, err);
    if (status == HF_OK)
        status = read_expected_version(job, job->invocation->operands[1], err);
    return status == HF_OK ? read_fields(job, 2, err) : status;
}

enum hf_status prepare_session_rotate(struct job *job, struct hf_error *err)
{
    enum hf_status status = read_session_options(job, err);
    return status == HF_OK ? prepare_id(job, err) : status;
}

static void print_id(const struct job *job, const struct hf_session_id *id)
{
    if (job->json)
        print_json(json_pack("{s:s}", "id", id->text), "\n");
    else
        puts(id->text);
}

enum hf_status run_session_create(struct hf_client *client, const struct job *job,
                                  struct hf_error *err)
{
    struct hf_session_id id;
    enum hf_status status =
        hf_session_create(client, job->fields, job->field_count, &job->session, &id, err);
    if (status == HF_OK)
        print_id(job, &id);
    return status;
}

static json_t *object_for_field(const struct job *job)
{
    json_t *object = json_object();
    set_bytes(object, "field", hf_text(job->invocation->operands[1]));
    return object;
}

static enum hf_status print_field(const struct job *job, const struct hf_session *session,
                                  struct hf_error *err)
{
    const struct hf_slice *value = hf_session_field(session, hf_text(job->invocation->operands[1]));
    if (value == NULL)
        return hf_fail(err, HF_NOT_FOUND, "no such field: the session lives, but does not have it");
    if (!job->json) {
        print_value(*value, has(job, OPTION_RAW));
        return HF_OK;
    }
    json_t *object = object_for_field(job);
    set_bytes(object, "value", *value);
    json_object_set_new(object, "version", json_of_version(session->version));
    print_json(object, "\n");
    return HF_OK;
}

enum hf_status run_session_get(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    struct hf_session *session;
    enum hf_status status = has(job, OPTION_NO_TOUCH)
                                ? hf_session_peek(client, job->id, NULL, &session, err)
                                : hf_session_get(client, job->id, NULL, &session, err);
    if (status != HF_OK)
        return status;
    if (job->invocation->operand_count == 2)
        status = print_field(job, session, err);
    else if (job->json)
        print_json(json_of_session(session), "\n");
    else
        print_session(session);
    hf_session_free(session);
    return status;
}

static void print_version(const struct job *job, struct hf_version version)
{
    if (job->json)
        print_json(json_pack("{s:o}", "version", json_of_version(version)), "\n");
}

static enum hf_status edit_fields(struct hf_client *client, const struct job *job,
                                  enum hf_edit_kind kind, struct hf_error *err)
{
    struct hf_edit *edits = hf_alloc(job->field_count * sizeof(*edits));
    for (size_t i = 0; i < job->field_count; i++)
        edits[i] = (struct hf_edit){
            .kind = kind, .name = job->fields[i].name, .value = job->fields[i].value};
    struct hf_version version;
    enum hf_status status = hf_session_update(client, job->id, edits, job->field_count,
                                              &job->update, &version, NULL, err);
    free(edits);
    if (status == HF_OK)
        print_version(job, version);
    return status;
}

enum hf_status run_session_set(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    return edit_fields(client, job, HF_EDIT_SET, err);
}

enum hf_status run_session_del(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    return edit_fields(client, job, HF_EDIT_DELETE, err);
}

enum hf_status run_session_incr(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    struct hf_edit edit = {
        .kind = HF_EDIT_INCREMENT,
        .name = hf_text(job->invocation->operands[1]),
        .delta = job->delta,
    };
    struct hf_version version;
    int64_t sum;
    enum hf_status status =
        hf_session_update(client, job->id, &edit, 1, &job->update, &version, &sum, err);
    if (status != HF_OK)
        return status;
    if (job->json) {
        json_t *object = object_for_field(job);
        json_object_set_new(object, "value", json_integer(sum));
        json_object_set_new(object, "version", json_of_version(version));
        print_json(object, "\n");
    } else {
        printf("%" PRId64 "\n", sum);
    }
    return HF_OK;
}

enum hf_status run_session_save(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    struct hf_update_options options = {.size = sizeof(options), .token = job->update.token};
    struct hf_version version;
    enum hf_status status = hf_session_save(client, job->id, job->update.version, job->fields,
                                            job->field_count, &options, &version, err);
    if (status == HF_OK)
        print_version(job, version);
    return status;
}

enum hf_status run_session_touch(struct hf_client *client, const struct job *job,
                                 struct hf_error *err)
{
    return confirm(job, "touched", hf_session_touch(client, job->id, NULL, err));
}

enum hf_status run_session_rotate(struct hf_client *client, const struct job *job,
                                  struct hf_error *err)
{
    struct hf_session_id successor;
    enum hf_status status = hf_session_rotate(client, job->id, &job->session, &successor, err);
    if (status == HF_OK || status == HF_OUTCOME_UNKNOWN)
        print_id(job, &successor);
    if (status == HF_OUTCOME_UNKNOWN)
        hf_error_advise(err, "if it was applied, the id that was printed is the session's");
    return status;
}

enum hf_status run_session_end(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    return confirm(job, "ended", hf_session_end(client, job->id, NULL, err));
}
