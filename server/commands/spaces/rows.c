#include "server/commands/rows.h"

#include "server/commands/spaces/handlers.h"

/* clang-format off */
static const struct hf_command rows[] = {
    {"space.list", 1, HF_ACCESS_READ, hf_run_space_list, NO_KEYS, NEEDS(READ), .never_shed = true,
        ABOUT(SPACES, "", "Every space, with its policy and what it holds.")},
    {"space.remove", 2, HF_ACCESS_WRITE, hf_run_space_remove, NO_KEYS, NEEDS(TEND), .is_audited = true, ALONE,
        ABOUT(SPACES, "prefix", "Removes a space, and leaves its keys.")},
    {"space.set", -2, HF_ACCESS_WRITE, hf_run_space_set, NO_KEYS, NEEDS(TEND), .is_audited = true, ALONE,
        ABOUT(SPACES, "prefix [MAX-DATA size] [EVICT LRU|LFU|RANDOM|NONE] [TTL duration] [FINAL-DELETE duration] [SLACK duration]",
              "Makes a space, or changes the options that are named.")},
};
/* clang-format on */

const struct hf_rows hf_space_rows = {rows, HF_COUNT_OF(rows)};
