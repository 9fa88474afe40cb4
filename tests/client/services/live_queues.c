#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "live.h"

#define TAKE(...) OPTIONS(hf_take_options, __VA_ARGS__)
#define QUEUE(...) OPTIONS(hf_queue_options, __VA_ARGS__)

static struct hf_queue_stats stats_of(struct caller *caller, struct hf_slice name)
{
    struct hf_error err;
    struct hf_queue_stats *stats;
    assert_ok(CALL(queue_stats, name, NULL, &stats));
    struct hf_queue_stats copy = *stats;
    hf_queue_stats_free(stats);
    return copy;
}

/* Waits for it. */
static struct hf_messages *take_one(struct caller *caller, struct hf_slice name, const char *body,
                                    uint64_t attempt)
{
    struct hf_error err;
    struct hf_messages *taken;
    assert_ok(CALL(queue_take, name, TAKE(.lease_ms = HOUR_MS, .wait_ms = PATIENCE_MS), &taken));
    assert_int_equal(taken->count, 1);
    assert_text(taken->at[0]->body, body);
    assert_int_equal(taken->at[0]->attempt, attempt);
    return taken;
}

static struct hf_slice receipt_of(const struct hf_messages *taken)
{
    return hf_text(taken->at[0]->receipt);
}

void a_message_is_delivered_until_it_is_acknowledged(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice name = hf_text("mail");
    struct hf_message_id id;
    assert_ok(CALL(queue_put, name, hf_text("later"), OPTIONS(hf_put_options, .delay_ms = HOUR_MS),
                   NULL));
    assert_ok(CALL(queue_put, name, hf_text("now"), NULL, &id));

    struct hf_messages *first = take_one(caller, name, "now", 1);
    assert_string_equal(first->at[0]->id, id.text);
    struct hf_messages *none;
    assert_ok(CALL(queue_take, name, TAKE(.wait_ms = 10), &none));
    assert_int_equal(none->count, 0);

    assert_ok(CALL(queue_extend, name, receipt_of(first), 20, NULL));
    struct hf_messages *second = take_one(caller, name, "now", 2);
    assert_status(CALL(queue_ack, name, receipt_of(first), NULL), HF_CONFLICT);
    assert_ok(CALL(queue_nack, name, receipt_of(second), 20, NULL));
    struct hf_messages *third = take_one(caller, name, "now", 3);
    assert_ok(CALL(queue_ack, name, receipt_of(third), NULL));

    struct hf_queue_stats stats = stats_of(caller, name);
    assert_true(stats.ready == 0 && stats.leased == 0 && stats.delayed == 1);
    assert_true(stats.put == 2 && stats.acked == 1 && stats.redelivered == 2);
    hf_messages_free(none);
    hf_messages_free(first);
    hf_messages_free(second);
    hf_messages_free(third);
}

void messages_go_in_batches_and_in_order(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice name = hf_text("jobs");
    /* The last two would ask another command to wait. */
    const struct hf_slice bodies[] = {{"a\0b", 3}, hf_text(""), hf_text("WAIT"), hf_text("1000")};
    struct hf_message_id ids[4];
    assert_ok(CALL(queue_configure, name, QUEUE(.max_length = 5)));
    assert_ok(CALL(queue_put_many, name, bodies, 4, NULL, ids));
    assert_status(CALL(queue_put_many, name, bodies, 2, NULL, NULL), HF_FULL);
    assert_status(CALL(queue_put_many, name, bodies, 0, NULL, NULL), HF_INVALID);

    struct hf_messages *taken;
    assert_ok(CALL(queue_take, name, TAKE(.count = 10), &taken));
    assert_int_equal(taken->count, 4);
    struct hf_slice receipts[4];
    for (size_t i = 0; i < 4; i++) {
        assert_slice_equal(taken->at[i]->body, bodies[i]);
        assert_string_equal(taken->at[i]->id, ids[i].text);
        receipts[i] = hf_text(taken->at[i]->receipt);
    }
    assert_ok(CALL(queue_nack, name, receipts[1], 0, NULL));
    bool acked[4];
    assert_ok(CALL(queue_ack_many, name, receipts, 4, NULL, acked));
    assert_true(acked[0] && !acked[1] && acked[2] && acked[3]);
    hf_messages_free(taken);

    assert_ok(CALL(queue_configure, name, QUEUE(.max_length = HF_OFF, .lease_ms = 77)));
    struct hf_queue_stats stats = stats_of(caller, name);
    assert_true(stats.max_length == 0 && stats.lease_ms == 77 && stats.max_attempts == 5);
    uint64_t purged;
    assert_ok(CALL(queue_purge, name, 10, NULL, &purged));
    assert_int_equal(purged, 1);
}

void dead_letters_are_seen_and_redriven(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice name = hf_text("poison");
    assert_ok(CALL(queue_configure, name, QUEUE(.max_attempts = 1)));
    assert_ok(CALL(queue_put, name, hf_text("pill"), NULL, NULL));
    struct hf_messages *messages = take_one(caller, name, "pill", 1);
    assert_ok(CALL(queue_nack, name, receipt_of(messages), 0, NULL));
    hf_messages_free(messages);

    assert_ok(CALL(queue_peek, hf_text("poison:dead"), 10, NULL, &messages));
    assert_true(messages->count == 1 && messages->at[0]->attempt == 1);
    assert_text(messages->at[0]->body, "pill");
    assert_string_equal(messages->at[0]->receipt, "");
    hf_messages_free(messages);
    uint64_t moved;
    assert_ok(CALL(queue_redrive, name, 1000, NULL, &moved));
    assert_int_equal(moved, 1);
    hf_messages_free(take_one(caller, name, "pill", 1));

    struct hf_queue_list *list;
    assert_ok(CALL(queue_list, hf_text("poi"), NULL, &list));
    assert_int_equal(list->count, 1);
    assert_text(list->names[0], "poison");
    hf_queue_list_free(list);
    assert_ok(CALL(queue_delete, name, NULL));
    assert_status(CALL(queue_delete, name, NULL), HF_NOT_FOUND);
}

static bool has_cart(struct caller *caller, struct hf_slice id, struct hf_version *version)
{
    struct hf_error err;
    struct hf_session *session;
    assert_ok(CALL(session_get, id, NULL, &session));
    bool found = hf_session_field(session, hf_text("cart")) != NULL;
    *version = session->version;
    hf_session_free(session);
    return found;
}

void a_checkout_is_all_or_none(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice name = hf_text("orders");
    struct hf_session_id created;
    assert_ok(CALL(session_create, &FIELD("cart", "pears"), 1, NULL, &created));
    struct hf_slice id = hf_text(created.text);
    struct hf_version version;
    assert_true(has_cart(caller, id, &version));
    struct hf_batch *checkout = hf_batch_create();
    struct hf_edit empty = {.kind = HF_EDIT_DELETE, .name = hf_text("cart")};
    hf_batch_session_update(checkout, id, &empty, 1, UPDATE(.version = version));
    hf_batch_queue_put(checkout, name, hf_text("pears"), NULL);

    assert_ok(CALL(queue_configure, name, QUEUE(.max_size = 1)));
    assert_status(CALL(batch_run, checkout, NULL, NULL), HF_FULL);
    assert_true(has_cart(caller, id, &version));

    assert_ok(CALL(queue_configure, name, QUEUE(.max_size = HF_OFF)));
    struct hf_batch_results *results;
    assert_ok(CALL(batch_run, checkout, NULL, &results));
    assert_false(has_cart(caller, id, &version));
    assert_memory_equal(&results->at[0]->version, &version, sizeof(version));
    assert_status(CALL(batch_run, checkout, NULL, NULL), HF_CONFLICT); /* A second click. */
    assert_ok(CALL(session_end, id, NULL));
    assert_status(CALL(batch_run, checkout, NULL, NULL), HF_NOT_FOUND);
    assert_int_equal(stats_of(caller, name).put, 1);

    struct hf_messages *taken = take_one(caller, name, "pears", 1);
    assert_slice_equal(results->at[1]->value, hf_text(taken->at[0]->id));
    struct hf_batch *shipping = hf_batch_create();
    hf_batch_increment(shipping, hf_text("shipped"), 1, NULL);
    hf_batch_queue_ack(shipping, name, receipt_of(taken));
    assert_ok(CALL(batch_run, shipping, NULL, NULL));
    assert_status(CALL(batch_run, shipping, NULL, NULL), HF_CONFLICT);
    int64_t shipped;
    assert_ok(CALL(increment, hf_text("shipped"), 0, NULL, &shipped));
    assert_int_equal(shipped, 1);

    hf_messages_free(taken);
    hf_batch_results_free(results);
    hf_batch_free(shipping);
    hf_batch_free(checkout);
}

/* ---- Failover ---- */

enum {
    WORKER_COUNT = 12,
    ROUNDS = 20,
    ROUNDS_IN_ALL = WORKER_COUNT * ROUNDS
};

struct race {
    struct caller *main;
    struct hf_rate_limit limit;
    atomic_int rounds;
    atomic_int faults;
};

/* A second run of the put or of the grant would show in the totals. One of the take would leave a
 * later take with nothing, and one of the acknowledgement would be a conflict. */
static bool run_round(struct caller *caller, const struct hf_rate_limit *limit)
{
    struct hf_error err;
    struct hf_slice name = hf_text("raced");
    struct hf_limit_answer answer;
    struct hf_messages *taken = NULL;
    bool is_well = CALL(limit_take, limit, 1, NULL, &answer) == HF_OK && answer.allowed &&
                   CALL(queue_put, name, hf_text("job"), NULL, NULL) == HF_OK &&
                   CALL(queue_take, name, TAKE(.lease_ms = HOUR_MS), &taken) == HF_OK &&
                   taken->count == 1 && CALL(queue_ack, name, receipt_of(taken), NULL) == HF_OK;
    hf_messages_free(taken);
    return is_well;
}

static void *work(void *context)
{
    struct race *race = context;
    struct caller caller;
    caller_open(&caller, race->main->group, race->main->client);
    for (int i = 0; i < ROUNDS; i++) {
        race->faults += !run_round(&caller, &race->limit);
        if (++race->rounds == ROUNDS_IN_ALL / 2)
            HF_ASSERT(kill(caller.group->primary_pid, SIGKILL) == 0);
    }
    caller_close(&caller);
    return NULL;
}

void a_killed_primary_repeats_no_put_take_or_grant(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct race race = {
        .main = caller,
        .limit = {.key = hf_text("raced"), .amount = ROUNDS_IN_ALL, .window_ms = HOUR_MS},
    };
    pthread_t threads[WORKER_COUNT];
    for (size_t i = 0; i < WORKER_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, &race), 0);
    for (size_t i = 0; i < WORKER_COUNT; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(race.faults, 0);

    struct hf_queue_stats stats = stats_of(caller, hf_text("raced"));
    assert_true(stats.put == ROUNDS_IN_ALL && stats.acked == ROUNDS_IN_ALL);
    struct hf_limit_answer answer;
    assert_ok(CALL(limit_take, &race.limit, 1, NULL, &answer));
    assert_false(answer.allowed);
}
