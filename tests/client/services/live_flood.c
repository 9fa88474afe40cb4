/* A crowd of costly calls, for a lone member that is quick to shed. */
#include <pthread.h>
#include <stdatomic.h>

#include "live.h"

enum {
    CROWD = 128,
    INCREMENTS = 300, /* In each call. */
    ROUND_LIMIT = 200
};

struct flood {
    const struct group *group;
    struct hf_client *client;
    struct hf_batch *costly;
    atomic_int applied;
    atomic_int refusals;
    atomic_int other_failures;
};

static void count_retry(void *context, const struct hf_policy_event *event)
{
    struct flood *flood = context;
    ++*(event->status == HF_REFUSED ? &flood->refusals : &flood->other_failures);
}

static void *press(void *context)
{
    struct flood *flood = context;
    struct hf_error err;
    struct caller own;
    struct caller *caller = &own;
    caller_open(caller, flood->group, flood->client);
    for (int round = 0; round < ROUND_LIMIT && flood->refusals == 0; round++) {
        bool is_done = CALL(batch_run, flood->costly, NULL, NULL) == HF_OK;
        ++*(is_done ? &flood->applied : &flood->other_failures);
    }
    caller_close(caller);
    return NULL;
}

void flood(void **state)
{
    struct hf_error err;
    struct flood flood = {.group = ((struct caller *)*state)->group, .costly = hf_batch_create()};
    for (int i = 0; i < INCREMENTS; i++)
        hf_batch_increment(flood.costly, hf_text("work"), 1, NULL);
    assert_ok(hf_client_open(flood.group->members,
                             OPTIONS(hf_client_options, .timeout_ms = PATIENCE_MS,
                                     .silence_ms = PATIENCE_MS, .connections = CROWD,
                                     .on_event = count_retry, .event_context = &flood),
                             &flood.client, &err));
    pthread_t threads[CROWD];
    for (size_t i = 0; i < CROWD; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, press, &flood), 0);
    for (size_t i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
    assert_int_not_equal(flood.refusals, 0);
    assert_int_equal(flood.other_failures, 0);

    int64_t done;
    assert_ok(hf_increment(flood.client, hf_text("work"), 0, NULL, &done, &err));
    assert_int_equal(done, (int64_t)flood.applied * INCREMENTS);
    struct hf_group_report *report;
    assert_ok(hf_group_status(flood.client, NULL, &report, &err));
    assert_int_equal(report->shed_count, flood.refusals);
    hf_group_report_free(report);
    hf_batch_free(flood.costly);
    hf_client_close(flood.client);
}
