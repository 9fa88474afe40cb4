/* A stack of policies, which never changes once it is made. Threads: any. */
#pragma once

#include <stdatomic.h>

#include "client/resilience/mailbox.h"
#include "client/resilience/strand.h"

struct hf_pipeline {
    atomic_size_t references;
    struct hf_clock clock; /* All zero for the system's. */
    struct hf_post_office post_office;
    size_t count;
    struct hf_policy *policies[HF_POLICY_LIMIT];
};

/* Copies the caller's work, and checks what both kinds of call need. */
enum hf_status hf_work_read(const struct hf_work *given, struct hf_work *work,
                            struct hf_error *err);
