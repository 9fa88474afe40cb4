/* One call to a mock member, and what it left behind. */
#pragma once

#include "tests/client/mock.h"
#include "tests/client_sessions/calls.h"

#define AN_ID "000102030405060708090a0b0c0d0e0f1011121314151617"
#define ID HF_LITERAL(AN_ID)

/* The pairs of a session's map after "user" and "fields", and a whole session. */
#define SESSION_TAIL                                                                               \
    "$version $3.7 $handle $h1 $created_ms :1000 $ttl_ms :1100 $idle_ms :1000 "                    \
    "$absolute_ttl_ms :9000 $rotated :0"
#define A_SESSION "%9 $user $alice $fields %2 $a $1 $b $2 " SESSION_TAIL
#define AN_EVENT "%6 $position $p1 $event $ended $reason $cap $handle $h1 $user $alice $time_ms :5"
#define A_PAGE "%3 $next $p2 $gap :1 $events *1 " AN_EVENT

struct outcome {
    enum hf_status status;
    struct hf_error err;
    struct mock_record seen;
};

/* Runs the op against a member that answers each request with `values`. */
struct outcome run_answered(struct hf_op *op, const char *values);
struct outcome run_scripted(struct hf_op *op, struct mock_script script);

/* That the last request was `words`, in which '#' stands for the digest of `id` and '@' for that of
 * `new_id`. */
void assert_sent(const struct mock_record *seen, const char *words, const char *id,
                 const char *new_id);
