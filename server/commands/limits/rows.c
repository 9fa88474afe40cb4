#include "server/commands/rows.h"

#include "server/commands/limits/limits.h"

#define LIMITS_USAGE "key rate [COST amount] [SMOOTH [BURST amount]] [AND key rate ...]"

/* clang-format off */
static const struct hf_command throttled =
    {"cl.throttle", -5, HF_ACCESS_READ, hf_run_cl_throttled, NO_KEYS, NEEDS(WRITE), MINDS_PREFIXES};
static const struct hf_command denied =
    {"limit.take", -3, HF_ACCESS_READ, hf_run_limit_denied, NO_KEYS, NEEDS(WRITE), MINDS_PREFIXES};

static const struct hf_command rows[] = {
    {"cl.throttle", -5, HF_ACCESS_WRITE, hf_run_cl_throttle, NO_KEYS, NEEDS(WRITE), MINDS_PREFIXES, .declined = &throttled,
        ABOUT(LIMITS, "key max-burst count seconds [quantity]",
              "Takes from a smooth limit, as in redis-cell.")},
    {"limit.peek", -3, HF_ACCESS_READ, hf_run_limit_peek, NO_KEYS, NEEDS(READ), MINDS_PREFIXES,
        ABOUT(LIMITS, LIMITS_USAGE, "Whether LIMIT.TAKE would be allowed.")},
    {"limit.reset", -3, HF_ACCESS_WRITE, hf_run_limit_reset, NO_KEYS, NEEDS(WRITE), MINDS_PREFIXES,
        ABOUT(LIMITS, "key rate [SMOOTH] [AND key rate ...]", "Forgets what limits have granted.")},
    {"limit.take", -3, HF_ACCESS_WRITE, hf_run_limit_take, NO_KEYS, NEEDS(WRITE), MINDS_PREFIXES, .declined = &denied,
        ABOUT(LIMITS, LIMITS_USAGE, "Takes from every limit, or from none.")},
};
/* clang-format on */

const struct hf_rows hf_limit_rows = {rows, HF_COUNT_OF(rows)};
