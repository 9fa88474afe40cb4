#include "accounts.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include <sodium.h>

/* The least that OWASP advises for Argon2id. */
#define HASH_PASSES 2
#define HASH_MEMORY_BYTES (19 << 20)

#define HASHES_AT_ONCE 4
#define QUEUE_SIZE 256
#define QUEUE_TIMEOUT_MS 10000

struct hashing {
    const char *password;
    const char *stored; /* The hash to check it against, or NULL to make one in `made`. */
    char made[crypto_pwhash_STRBYTES];
    bool matches;
};

enum hf_status accounts_create_limit(struct hf_pipeline **limit, struct hf_error *err)
{
    struct hf_limit_options options = {
        .size = sizeof(options), .max_running = HASHES_AT_ONCE, .max_queued = QUEUE_SIZE};
    struct hf_policy *policy = NULL;
    enum hf_status status = hf_limit_create(&options, NULL, &policy, err);
    if (status == HF_OK)
        status = hf_pipeline_create(&policy, 1, limit, err);
    hf_policy_free(policy);
    return status;
}

bool account_name(const char *typed, char name[ACCOUNT_NAME_SIZE])
{
    size_t size = 0;
    for (typed += strspn(typed, " "); size < ACCOUNT_NAME_SIZE - 1; typed++) {
        if (!*typed || (!isalnum((unsigned char)*typed) && !strchr(".-_@", *typed)))
            break;
        name[size++] = (char)tolower((unsigned char)*typed);
    }
    name[size] = '\0';
    return size > 0 && typed[strspn(typed, " ")] == '\0';
}

static enum hf_status run_hashing(void *context, struct hf_attempt *attempt, void **result,
                                  struct hf_error *err)
{
    (void)attempt, (void)result, (void)err;
    struct hashing *job = context;
    size_t size = strlen(job->password);
    if (job->stored)
        job->matches = crypto_pwhash_str_verify(job->stored, job->password, size) == 0;
    else if (crypto_pwhash_str(job->made, job->password, size, HASH_PASSES, HASH_MEMORY_BYTES) != 0)
        abort(); /* Out of memory. */
    return HF_OK;
}

static enum hf_status hash(struct hf_pipeline *limit, struct hashing *job, struct hf_error *err)
{
    struct hf_work work = {.size = sizeof(work),
                           .effect = HF_WORK_READS,
                           .timeout_ms = QUEUE_TIMEOUT_MS,
                           .context = job,
                           .run = run_hashing};
    return hf_pipeline_run(limit, &work, NULL, err);
}

/* HF_CONFLICT if somebody else has just opened it. */
static enum hf_status open_account(struct hf_client *store, struct hf_pipeline *limit,
                                   const char *key, const char *password, struct hf_error *err)
{
    struct hashing job = {.password = password};
    enum hf_status status = hash(limit, &job, err);
    if (status != HF_OK)
        return status;
    struct hf_write_options options = {.size = sizeof(options), .condition = HF_IF_ABSENT};
    return hf_set(store, hf_text(key), hf_text(job.made), &options, NULL, err);
}

enum hf_status account_check(struct hf_client *store, struct hf_pipeline *limit, const char *name,
                             const char *password, bool *matches, struct hf_error *err)
{
    char key[64];
    snprintf(key, sizeof(key), "shop:account:%s", name);
    struct hf_record *record;
    enum hf_status status = hf_get(store, hf_text(key), NULL, &record, err);
    if (status == HF_NOT_FOUND) {
        status = open_account(store, limit, key, password, err);
        *matches = status == HF_OK;
        if (status != HF_CONFLICT)
            return status;
        status = hf_get(store, hf_text(key), NULL, &record, err);
    }
    if (status != HF_OK)
        return status;

    struct hashing job = {.password = password, .stored = record->value.data};
    status = hash(limit, &job, err);
    *matches = job.matches;
    hf_record_free(record);
    return status;
}
