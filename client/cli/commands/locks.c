/* The commands on locks: those that have a name, and sessions' own. */
#include <inttypes.h>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/sessions.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "proto/limits.h"
#include "proto/session_limits.h"

#define DEFAULT_LEASE_MS 30000

static const struct tool_option option_lease = {"--lease", "DURATION",
                                                "the lock lapses after this long (default 30s)"};
static const struct tool_option option_wait = {"--wait", "DURATION",
                                               "for the lock to be free (default 0)"};

/* What a command on a lock may be given, besides the name or id. */
struct claim {
    uint64_t token;
    uint64_t lease_ms;
    struct hf_wait_options wait;
};

static enum hf_status read_claim(const struct job *job, struct claim *claim, struct hf_error *err)
{
    *claim = (struct claim){.lease_ms = DEFAULT_LEASE_MS, .wait.size = sizeof(claim->wait)};
    if (read_duration(job, &option_lease, 1, HF_LEASE_LIMIT_MS, &claim->lease_ms, err) != HF_OK ||
        read_duration(job, &option_wait, 0, HF_WAIT_LIMIT_MS, &claim->wait.wait_ms, err) != HF_OK)
        return HF_INVALID;
    return job->operand_count == 2 ? read_token(job->operands[1], &claim->token, err) : HF_OK;
}

static struct hf_slice name_of(const struct job *job)
{
    return hf_text(job->operands[0]);
}

/* In JSON it is a string, since many parsers round integers above 2^53. */
static void print_token(const struct job *job, uint64_t token)
{
    if (job->json)
        printf("{\"token\":\"%" PRIu64 "\"}\n", token);
    else
        printf("%" PRIu64 "\n", token);
}

static enum hf_status run_lock_acquire(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    uint64_t token;
    enum hf_status status =
        hf_lock_acquire(use_client(job), name_of(job), claim.lease_ms, &claim.wait, &token, err);
    if (status == HF_OK)
        print_token(job, token);
    return status;
}

static const struct command lock_acquire_command = {
    .name = "lock acquire",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_lease, &option_wait),
    .summary = "Acquire a lock",
    .details = "Prints the fencing token. Exits 1 if somebody else still holds the lock when the\n"
               "wait ends. The wait is added to --timeout.",
    .run = run_lock_acquire,
};

static enum hf_status run_lock_extend(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    return confirm(
        job, "extended",
        hf_lock_extend(use_client(job), name_of(job), claim.token, claim.lease_ms, NULL, err));
}

static const struct command lock_extend_command = {
    .name = "lock extend",
    .operands = "NAME TOKEN",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(&option_lease),
    .summary = "Give a lock a new lease",
    .details = "The new lease runs from now. Exits 1 unless the token holds the lock.",
    .run = run_lock_extend,
};

static enum hf_status run_lock_release(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    return confirm(job, "released",
                   hf_lock_release(use_client(job), name_of(job), claim.token, NULL, err));
}

static const struct command lock_release_command = {
    .name = "lock release",
    .operands = "NAME TOKEN",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Release a lock",
    .details = "Exits 1 unless the token holds the lock.",
    .run = run_lock_release,
};

static enum hf_status run_lock_check(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    struct hf_batch *batch = hf_batch_create();
    hf_batch_check_lock(batch, name_of(job), claim.token);
    enum hf_status status = hf_batch_run(use_client(job), batch, NULL, NULL, err);
    hf_batch_free(batch);
    return confirm(job, "held", status);
}

static const struct command lock_check_command = {
    .name = "lock check",
    .operands = "NAME TOKEN",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Check that a token holds a lock",
    .details = "Exits 1 if it does not.",
    .run = run_lock_check,
};

static enum hf_status run_session_lock(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    uint64_t token;
    enum hf_status status =
        hf_session_lock(use_client(job), id_of(job), claim.lease_ms, &claim.wait, &token, err);
    if (status == HF_OK)
        print_token(job, token);
    return status;
}

const struct command session_lock_command = {
    .name = "session lock",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_lease, &option_wait),
    .summary = "Acquire a session's lock",
    .details = "Prints the fencing token. Exits 1 if somebody else still holds the lock when the\n"
               "wait ends. The wait is added to --timeout.",
    .run = run_session_lock,
};

static enum hf_status run_session_extend_lock(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    return confirm(job, "extended",
                   hf_session_extend_lock(use_client(job), id_of(job), claim.token, claim.lease_ms,
                                          NULL, err));
}

const struct command session_extend_lock_command = {
    .name = "session extend-lock",
    .operands = "ID TOKEN",
    .fewest_operands = 2,
    .most_operands = 2,
    .options = OPTIONS(&option_lease),
    .summary = "Give a session's lock a new lease",
    .details = "The new lease runs from now. Exits 1 unless the token holds the lock.",
    .run = run_session_extend_lock,
};

static enum hf_status run_session_unlock(struct job *job, struct hf_error *err)
{
    struct claim claim;
    if (read_claim(job, &claim, err) != HF_OK)
        return HF_INVALID;

    return confirm(job, "released",
                   hf_session_unlock(use_client(job), id_of(job), claim.token, NULL, err));
}

const struct command session_unlock_command = {
    .name = "session unlock",
    .operands = "ID TOKEN",
    .fewest_operands = 2,
    .most_operands = 2,
    .summary = "Release a session's lock",
    .details = "Exits 1 unless the token holds the lock.",
    .run = run_session_unlock,
};

const struct command lock_command = {
    .name = "lock",
    .operands = "COMMAND",
    .summary = "Acquire, extend and release locks",
    .details = "A lock outlives the tool: it is held until it is released or its lease ends.",
    .family = COMMANDS(&lock_acquire_command, &lock_extend_command, &lock_release_command,
                       &lock_check_command),
};
