/* The benchmark's keys and sessions, as commands, and the judging of their replies.
 * Both are numbered, and a key looks as random as a session's id. A value starts with the key of
 * its number, so a read can be checked; the rest does not compress. Threads: one for each workload.
 */
#pragma once

#include "client/bench/ids.h"
#include "client/bench/protocol.h"

enum {
    HF_LOAD_KEY_LIMIT = HF_LOAD_PREFIX_LIMIT + 16
};

struct hf_load_number {
    char digits[sizeof("18446744073709551615")];
    size_t size;
};

struct hf_workload {
    const struct hf_load_plan *plan;
    uint64_t prng;
    uint64_t requests;    /* So far. */
    uint64_t value_bytes; /* Sent, and rightly received. */
    struct hf_load_ids ids;
    size_t prefix_size;
    size_t key_size;
    struct hf_load_number ttl_s;
    struct hf_load_number ttl_ms;
    char *noise; /* Values are cut from this. */
    char *value; /* The one that is being sent. */
};

enum hf_load_answer {
    HF_ANSWER_ANY,
    HF_ANSWER_OK,
    HF_ANSWER_COUNT, /* Of 1 or more. */
    HF_ANSWER_ANY_COUNT,
    HF_ANSWER_NO_NEW_FIELD,
    HF_ANSWER_VALUE,
    HF_ANSWER_VERSION,
    HF_ANSWER_ID
};

/* A request that is in flight: a read, a write or a whole page view. */
struct hf_load_request {
    uint64_t number; /* Of its key or session. */
    char key[HF_LOAD_KEY_LIMIT];
    size_t command_count;
    enum hf_load_answer answers[HF_LOAD_COMMAND_LIMIT]; /* What each command must get. */
};

/* *workload starts zeroed, and is freed whatever this returns. `plan` must outlive it. */
enum hf_status hf_workload_begin(struct hf_workload *workload, const struct hf_load_plan *plan,
                                 struct hf_error *err);
/* Saves what a later run needs of this one. */
enum hf_status hf_workload_end(const struct hf_workload *workload, struct hf_error *err);
void hf_workload_free(struct hf_workload *workload);

/* Each puts commands on the channel, and says in *request what they are. */
void hf_workload_put_next(struct hf_workload *workload, struct hf_load_channel *channel,
                          struct hf_load_request *request);
void hf_workload_put_wait(struct hf_workload *workload, struct hf_load_channel *channel,
                          struct hf_load_request *request);

/* Whether `reply` is right for that command of the request. Keeps the id of a new session. */
bool hf_workload_accept(struct hf_workload *workload, const struct hf_load_request *request,
                        size_t command, const struct hf_load_reply *reply);
