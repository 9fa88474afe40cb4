#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

size_t read_taken(const char *reply, struct taken *taken)
{
    if (reply[0] != '*')
        fail_msg("%s", reply);
    char *rest;
    size_t count = strtoul(reply + 1, &rest, 10);
    for (struct taken *each = taken; each < taken + count; each++) {
        int length = 0;
        assert_int_equal(sscanf(rest, " *4 '%63[^']' '%63[^']' '%63[^']' :%n", each->id.chars,
                                each->body.chars, each->receipt.chars, &length),
                         3);
        each->attempt = (unsigned)strtoul(rest + length, &rest, 10);
    }
    assert_string_equal(rest, "");
    return count;
}

struct taken expect_take(struct fixture *fixture, const char *words, const char *body,
                         unsigned attempt)
{
    struct taken taken = {0};
    assert_int_equal(read_taken(run(fixture, "QUEUE.TAKE %s", words), &taken), 1);
    assert_string_equal(taken.body.chars, body);
    assert_int_equal(taken.attempt, attempt);
    return taken;
}

void expect_counts(struct fixture *fixture, const char *name, const char *counts)
{
    const char *reply = run(fixture, "QUEUE.STATS %s", name);
    char actual[100];
    snprintf(actual, sizeof(actual), "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
             number_of(reply, "ready"), number_of(reply, "delayed"), number_of(reply, "leased"),
             number_of(reply, "dead"));
    assert_string_equal(actual, counts);
}
