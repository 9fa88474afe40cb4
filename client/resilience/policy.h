/* What every policy is made of. A policy is a state machine that never blocks and knows nothing of
 * loops: it is told what happened to a strand and answers with a move, which a driver carries out.
 * So one implementation serves blocking and asynchronous calls. Threads: any. */
#pragma once

#include <stdatomic.h>

#include "client/resilience/settings.h"
#include "client/resilience/strand.h"

enum {
    HF_POLICY_NAME_SIZE = 64
};

typedef enum hf_move hf_policy_step(struct hf_strand *strand, struct hf_frame *frame);

struct hf_policy_kind {
    const char *name;
    hf_policy_step *enter;  /* The call arrives from outside. NULL: it goes in. */
    hf_policy_step *leave;  /* What is inside has set the outcome. NULL: it goes out. */
    hf_policy_step *resume; /* After a sleep or a wait, which may have ended for no reason. */
    void (*destroy)(struct hf_policy *policy); /* All but the policy's own memory. May be NULL. */
};

/* The first member of each kind's own struct. */
struct hf_policy {
    const struct hf_policy_kind *kind;
    atomic_size_t references;
    char name[HF_POLICY_NAME_SIZE];
    void *context;
    void (*on_event)(void *context, const struct hf_policy_event *event);
    struct hf_clock clock; /* All zero for the system's. */
    uint32_t seed;
    uint32_t copies; /* How many copies of what is inside it may run at once. */
};

/* Allocates `size` zeroed bytes that start with a policy, which the caller then owns. */
enum hf_status hf_policy_create(const struct hf_policy_kind *kind, size_t size,
                                const struct hf_policy_options *given, struct hf_policy **policy,
                                struct hf_error *err);

/* Reports an event that has to do with no failure, or with the strand's. Hold no lock. */
void hf_policy_report(const struct hf_policy *policy, const struct hf_strand *strand,
                      enum hf_policy_event_kind kind, uint64_t delay_ms);
void hf_policy_report_failure(const struct hf_policy *policy, const struct hf_strand *strand,
                              enum hf_policy_event_kind kind, uint64_t delay_ms);

/* Whether the strand's outcome, taken as `status`, is a failure that the policy should act on:
 * what the user's predicate says or, if that is NULL, `by_default`. */
bool hf_policy_handles(const struct hf_policy *policy, hf_failure_predicate *predicate,
                       const struct hf_strand *strand, enum hf_status status, bool by_default);
