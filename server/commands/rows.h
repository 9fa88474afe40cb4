/* How the sections of the command table are written. Private to this folder and those in it.
 * Threads: any. */
#pragma once

#include "server/commands/table.h"
#include "server/commands/users/rights.h"

/* clang-format off */
#define NO_KEYS         .keys = {0, 0, 0}
#define ONE_KEY         .keys = {1, 1, 1}
#define ALL_KEYS        .keys = {1, -1, 1}
#define TWO_KEYS        .keys = {1, 2, 1}
#define KEY_VALUE_PAIRS .keys = {1, -1, 2}
#define COUNTED_KEYS(count_word) .key_count_word = (count_word)
#define NEEDS(role)     .needs = HF_MAY_##role
#define NEEDS_BOTH      .needs = (HF_MAY_READ | HF_MAY_WRITE)
#define ANY_LOGIN       .needs = HF_MAY_CONNECT
#define MINDS_PREFIXES  .minds_prefixes = true
#define ALONE           .not_in_transactions = true, .not_in_scripts = true, .never_shed = true
#define ABOUT(subject, usage, summary) .about = {HF_SUBJECT_##subject, (usage), (summary)}
/* clang-format on */

struct hf_rows {
    const struct hf_command *at; /* Sorted by name, for bsearch(). */
    size_t count;
};

extern const struct hf_rows hf_space_rows;
extern const struct hf_rows hf_limit_rows;
extern const struct hf_rows hf_queue_rows;
extern const struct hf_rows hf_slowlog_rows;
extern const struct hf_rows hf_user_rows;
