/* Get or compute. To put another caller's step in the middle of a computation, a test has the
 * computation take that step. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "live.h"

#define COMPUTE(...) OPTIONS(hf_compute_options, __VA_ARGS__)

struct recipe {
    const char *value; /* NULL: it fails. */
    void (*meanwhile)(struct caller *other, struct hf_slice key);
    struct hf_client *client;
    int runs;
};

static void cook(void *context, struct hf_slice key, struct hf_computation *computation)
{
    struct recipe *recipe = context;
    recipe->runs++;
    if (recipe->meanwhile != NULL)
        recipe->meanwhile(&(struct caller){.client = recipe->client}, key);
    if (recipe->value != NULL)
        hf_computation_finish(computation, HF_OK, hf_text(recipe->value), NULL);
    else
        hf_computation_finish(computation, HF_IO, hf_text(""), &(struct hf_error){"it burnt", 0});
}

struct expected {
    const char *value;
    enum hf_origin origin;
    enum hf_status setback;
};

static void assert_gives(struct caller *caller, struct hf_slice key, struct recipe recipe,
                         const struct hf_compute_options *options, struct expected expected)
{
    struct hf_error err;
    struct hf_cached *cached;
    recipe.client = caller->client;
    assert_ok(CALL(get_or_compute, key, cook, &recipe, options, &cached));
    assert_text(cached->value, expected.value);
    assert_int_equal(cached->origin, expected.origin);
    assert_int_equal(cached->setback, expected.setback);
    assert_int_equal(recipe.runs, expected.origin == HF_ORIGIN_COMPUTED || recipe.value == NULL);
    hf_cached_free(cached);
}

#define MAKES(...) ((struct recipe){.value = __VA_ARGS__})
#define FRESH(value) ((struct expected){value, HF_ORIGIN_FRESH, HF_OK})
#define STALE(value, setback) ((struct expected){value, HF_ORIGIN_STALE, setback})
#define COMPUTED(value, setback) ((struct expected){value, HF_ORIGIN_COMPUTED, setback})

/* With these, a value that make_stale() stored is stale, and a lease is never waited out. */
#define RENEWING COMPUTE(.ttl_ms = HOUR_MS, .stale_ms = HOUR_MS, .lease_ms = HOUR_MS, .wait_ms = 20)

static void make_stale(struct caller *caller, struct hf_slice key)
{
    struct hf_error err;
    assert_ok(
        CALL(set, key, hf_text("old"), OPTIONS(hf_write_options, .ttl_ms = HOUR_MS / 2), NULL));
}

void a_value_is_computed_once_and_then_read(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    static const char longest[16 * 1024] = "longest";
    struct hf_slice key = {longest, sizeof(longest)};
    assert_gives(caller, key, MAKES("soup"), RENEWING, COMPUTED("soup", HF_OK));
    assert_gives(caller, key, MAKES("stew"), RENEWING, FRESH("soup"));

    struct hf_record *record;
    assert_ok(CALL(get, key, NULL, &record));
    assert_text(record->value, "soup");
    assert_in_range(record->ttl_ms, HOUR_MS + 1, 2 * HOUR_MS);
    hf_record_free(record);
    assert_ok(CALL(delete, key, NULL));
    assert_gives(caller, key, MAKES(""), NULL, COMPUTED("", HF_OK));
    assert_gives(caller, key, MAKES("stew"), RENEWING, FRESH(""));
}

static void take_the_stale_value(struct caller *other, struct hf_slice key)
{
    assert_gives(other, key, MAKES("unwanted"), RENEWING, STALE("old", HF_CONFLICT));
}

#define BRIEF_MS 100

/* By both clocks: the caller counts from when its read was answered, which may have been late. */
static void outlast_the_stale_value(struct caller *other, struct hf_slice key)
{
    usleep(BRIEF_MS * 1000);
    int64_t ttl_ms;
    while (hf_ttl(other->client, key, NULL, &ttl_ms, NULL) == HF_OK)
        usleep(10000);
}

void a_stale_value_serves_while_one_caller_renews_it(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice key = hf_text("renewed");
    make_stale(caller, key);
    assert_gives(caller, key, MAKES("new", take_the_stale_value), RENEWING, COMPUTED("new", HF_OK));
    assert_gives(caller, key, MAKES("newer"), RENEWING, FRESH("new"));

    assert_ok(CALL(expire, key, BRIEF_MS, NULL));
    assert_gives(caller, key, MAKES("newest", outlast_the_stale_value), RENEWING,
                 COMPUTED("newest", HF_OK));
}

static void wait_in_vain(struct caller *caller, struct hf_slice key)
{
    struct hf_error err;
    struct hf_cached *cached;
    struct recipe recipe = MAKES("unwanted");
    assert_status(CALL(get_or_compute, key, cook, &recipe, RENEWING, &cached), HF_CONFLICT);
    assert_true(recipe.runs == 0 && cached == NULL);
}

void a_failed_computation_passes_the_turn_on(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct hf_slice key = hf_text("burnt");
    struct hf_cached *cached;
    struct recipe failing = {.meanwhile = wait_in_vain, .client = caller->client};
    assert_status(CALL(get_or_compute, key, cook, &failing, RENEWING, &cached), HF_IO);
    assert_string_equal(err.message, "it burnt");

    make_stale(caller, key);
    assert_gives(caller, key, MAKES(NULL), RENEWING, STALE("old", HF_IO));
    assert_gives(caller, key, MAKES("new"), RENEWING, COMPUTED("new", HF_OK));
}

static void die(struct caller *other, struct hf_slice key)
{
    (void)other, (void)key;
    _exit(7);
}

void a_computer_that_dies_is_replaced(void **state)
{
    struct caller *caller = *state;
    struct hf_slice key = hf_text("orphaned");
    pid_t child = fork();
    if (child == 0) {
        struct hf_client *client;
        struct hf_cached *cached;
        if (hf_client_open(caller->group->members, NULL, &client, NULL) == HF_OK)
            hf_get_or_compute(client, key, cook, &MAKES("", die), COMPUTE(.lease_ms = 200), &cached,
                              NULL);
        _exit(1);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WEXITSTATUS(status), 7);
    assert_gives(caller, key, MAKES("heir's"), NULL, COMPUTED("heir's", HF_OK));
}

static void replace(struct caller *other, struct hf_slice key)
{
    assert_gives(other, key, MAKES("newer"), NULL, COMPUTED("newer", HF_OK));
}

static void delete_key(struct caller *caller, struct hf_slice key)
{
    struct hf_error err;
    assert_ok(CALL(delete, key, NULL));
}

static void replace_and_delete(struct caller *other, struct hf_slice key)
{
    replace(other, key);
    delete_key(other, key);
}

static void assert_missing(struct caller *caller, struct hf_slice key)
{
    struct hf_error err;
    struct hf_record *record;
    assert_status(CALL(get, key, NULL, &record), HF_NOT_FOUND);
}

void a_slow_computer_overwrites_nothing(void **state)
{
    struct caller *caller = *state;
    struct hf_slice key = hf_text("overtaken");
    assert_gives(caller, key, MAKES("older", replace), COMPUTE(.lease_ms = 30),
                 COMPUTED("older", HF_CONFLICT));
    assert_gives(caller, key, MAKES("unwanted"), NULL, FRESH("newer"));

    /* The key is as the slow one found it, so only the lease keeps its value out. */
    delete_key(caller, key);
    assert_gives(caller, key, MAKES("older", replace_and_delete), COMPUTE(.lease_ms = 30),
                 COMPUTED("older", HF_CONFLICT));
    assert_missing(caller, key);
}

static void write_plainly(struct caller *caller, struct hf_slice key)
{
    struct hf_error err;
    assert_ok(CALL(set, key, hf_text("written"), NULL, NULL));
}

void a_plain_write_beats_a_computation(void **state)
{
    struct caller *caller = *state;
    struct hf_slice key = hf_text("contested");
    for (int is_stale = 0; is_stale < 2; is_stale++) {
        if (is_stale)
            make_stale(caller, key);
        assert_gives(caller, key, MAKES("late", write_plainly), RENEWING,
                     COMPUTED("late", HF_CONFLICT));
        assert_gives(caller, key, MAKES("unwanted"), RENEWING, FRESH("written"));
    }
    make_stale(caller, key);
    assert_gives(caller, key, MAKES("late", delete_key), RENEWING, COMPUTED("late", HF_CONFLICT));
    assert_missing(caller, key);
}

static void ignore(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)context, (void)status, (void)err;
}

static void note_and_cancel(void *context, enum hf_status status, const struct hf_error *err)
{
    (void)err;
    assert_int_equal(status, HF_CONFLICT);
    hf_op_cancel(context);
}

static void wait_behind_a_worker(struct caller *other, struct hf_slice key)
{
    struct hf_error err;
    char address[HF_ADDRESS_TEXT_SIZE];
    assert_true(hf_client_primary(other->client, address));
    struct hf_client *client;
    assert_ok(hf_client_open(address, OPTIONS(hf_client_options, .connections = 1), &client, &err));
    struct caller caller;
    caller_open(&caller, &(struct group){.asynchronous = true}, client);

    struct hf_messages *messages;
    struct hf_op *take =
        hf_queue_take_op(key, OPTIONS(hf_take_options, .wait_ms = HOUR_MS), &messages);
    assert_ok(hf_op_start(caller.async, take, ignore, NULL, &err));
    struct recipe recipe = MAKES("unwanted");
    struct hf_cached *cached;
    struct hf_op *waiter = hf_get_or_compute_op(
        key, cook, &recipe, COMPUTE(.timeout_ms = 2000, .wait_ms = 200), &cached);
    assert_ok(hf_op_start(caller.async, waiter, note_and_cancel, take, &err));
    uv_run(&caller.loop, UV_RUN_DEFAULT);
    assert_int_equal(recipe.runs, 0);
    caller_close(&caller);
    hf_client_close(client);
}

void a_waiter_without_a_connection_does_not_compute(void **state)
{
    assert_gives(*state, hf_text("crowded"), MAKES("new", wait_behind_a_worker), RENEWING,
                 COMPUTED("new", HF_OK));
}

void a_value_that_does_not_fit_is_still_given(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    assert_ok(CALL(space_set, hf_text("tiny:"), OPTIONS(hf_space_options, .max_data = 4)));
    for (int i = 0; i < 2; i++) /* The second finds the lease free. */
        assert_gives(caller, hf_text("tiny:1"), MAKES("big"), RENEWING, COMPUTED("big", HF_FULL));
    assert_ok(CALL(space_remove, hf_text("tiny:"), NULL));
}

/* ---- One process's part in a stampede ---- */

enum {
    HERD_SIZE = 100 /* More than there are connections for calls that wait. */
};

struct beast {
    struct herd *herd;
    struct hf_cached *cached;
    pthread_t thread;
};

struct herd {
    struct caller *caller;
    struct beast beasts[HERD_SIZE];
    uv_work_t work;
    atomic_int fed;
};

/* Says that it is computing, and takes until the test's next line. */
static void await_the_test(uv_work_t *work)
{
    (void)work;
    puts("computing");
    fflush(stdout);
    (void)getchar();
}

static void finish(uv_work_t *work, int status)
{
    (void)status;
    hf_computation_finish(work->data, HF_OK, hf_text("hay"), NULL);
}

static void compute_slowly(void *context, struct hf_slice key, struct hf_computation *computation)
{
    (void)key;
    struct herd *herd = context;
    herd->work.data = computation;
    if (herd->caller->async != NULL) {
        HF_ASSERT(uv_queue_work(&herd->caller->loop, &herd->work, await_the_test, finish) == 0);
    } else {
        await_the_test(&herd->work);
        finish(&herd->work, 0);
    }
}

static struct hf_op *forage(struct beast *beast)
{
    return hf_get_or_compute_op(hf_text("feed"), compute_slowly, beast->herd,
                                COMPUTE(.lease_ms = HOUR_MS), &beast->cached);
}

static void on_fed(void *context, enum hf_status status, const struct hf_error *err)
{
    struct beast *beast = context;
    if (status != HF_OK)
        puts(err->message);
    else
        beast->herd->fed += strcmp(beast->cached->value.data, "hay") == 0;
    hf_cached_free(beast->cached);
}

static void *forage_blocking(void *context)
{
    struct beast *beast = context;
    struct hf_error err;
    on_fed(beast, hf_op_run(beast->herd->caller->client, forage(beast), &err), &err);
    return NULL;
}

void stampede(void **state)
{
    struct caller *caller = *state;
    struct hf_error err;
    struct herd herd = {.caller = caller};
    for (struct beast *beast = herd.beasts; beast < herd.beasts + HERD_SIZE; beast++) {
        beast->herd = &herd;
        if (caller->async != NULL)
            assert_ok(hf_op_start(caller->async, forage(beast), on_fed, beast, &err));
        else
            assert_int_equal(pthread_create(&beast->thread, NULL, forage_blocking, beast), 0);
    }
    uv_run(&caller->loop, UV_RUN_DEFAULT);
    for (size_t i = 0; caller->async == NULL && i < HERD_SIZE; i++)
        pthread_join(herd.beasts[i].thread, NULL);
    assert_int_equal(herd.fed, HERD_SIZE);
}
