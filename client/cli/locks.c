#include "client/cli/locks.h"

#include <inttypes.h>

#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/session_output.h"
#include "client/cli/sessions.h"
#include "proto/limits.h"
#include "proto/session_limits.h"

#define DEFAULT_LEASE_MS 30000

enum hf_status prepare_lock(struct job *job, struct hf_error *err)
{
    job->lease_ms = DEFAULT_LEASE_MS;
    job->wait.size = sizeof(job->wait);
    if (read_duration(job, OPTION_LEASE, 1, HF_LEASE_LIMIT_MS, &job->lease_ms, err) != HF_OK ||
        read_duration(job, OPTION_WAIT, 0, HF_WAIT_LIMIT_MS, &job->wait.wait_ms, err) != HF_OK)
        return HF_INVALID;
    if (job->invocation->operand_count == 2 &&
        read_token(job->invocation->operands[1], &job->token, err) != HF_OK)
        return HF_INVALID;
    return prepare_id(job, err);
}

static struct hf_slice name_of(const struct job *job)
{
    return hf_text(job->invocation->operands[0]);
}

/* In JSON it is a string, since many parsers round integers above 2^53. */
static void print_token(const struct job *job, uint64_t token)
{
    if (job->json)
        printf("{\"token\":\"%" PRIu64 "\"}\n", token);
    else
        printf("%" PRIu64 "\n", token);
}

enum hf_status run_lock_acquire(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    uint64_t token;
    enum hf_status status =
        hf_lock_acquire(client, name_of(job), job->lease_ms, &job->wait, &token, err);
    if (status == HF_OK)
        print_token(job, token);
    return status;
}

enum hf_status run_lock_extend(struct hf_client *client, const struct job *job,
                               struct hf_error *err)
{
    return confirm(job, "extended",
                   hf_lock_extend(client, name_of(job), job->token, job->lease_ms, NULL, err));
}

enum hf_status run_lock_release(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    return confirm(job, "released", hf_lock_release(client, name_of(job), job->token, NULL, err));
}

enum hf_status run_lock_check(struct hf_client *client, const struct job *job, struct hf_error *err)
{
    struct hf_batch *batch = hf_batch_create();
    hf_batch_check_lock(batch, name_of(job), job->token);
    enum hf_status status = hf_batch_run(client, batch, NULL, NULL, err);
    hf_batch_free(batch);
    return confirm(job, "held", status);
}

enum hf_status run_session_lock(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    uint64_t token;
    enum hf_status status =
        hf_session_lock(client, job->id, job->lease_ms, &job->wait, &token, err);
    if (status == HF_OK)
        print_token(job, token);
    return status;
}

enum hf_status run_session_extend_lock(struct hf_client *client, const struct job *job,
                                       struct hf_error *err)
{
    return confirm(job, "extended",
                   hf_session_extend_lock(client, job->id, job->token, job->lease_ms, NULL, err));
}

enum hf_status run_session_unlock(struct hf_client *client, const struct job *job,
                                  struct hf_error *err)
{
    return confirm(job, "released", hf_session_unlock(client, job->id, job->token, NULL, err));
}
