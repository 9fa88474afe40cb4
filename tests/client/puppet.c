/* A client that tests/system/harness/library.py works by lines of text, through either API:
 *
 *   client_puppet blocking|async URL
 *
 * Each line of input is a call, and gets a line that has its status and then its result or error.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "tests/client/driver.h"

enum {
    WORD_LIMIT = 4,
    COUNTER_LIMIT = 2000
};

/* Counts upwards in a key of its own, and demands that each sum is the next. */
struct counter {
    struct puppet *puppet;
    pthread_t thread;
    char key[32];
    int64_t sum;
    int64_t expected;
};

struct puppet {
    struct driver driver;
    char result[sizeof(struct hf_error)];
    struct hf_error err;
    atomic_ulong cache_hits;

    struct counter *counters;
    size_t counter_count;
    pthread_t loop_thread;
    atomic_bool is_stopping;
    atomic_ulong counted;
};

#define RESULT(...) snprintf(puppet->result, sizeof(puppet->result), __VA_ARGS__)

static uint64_t number(const char *word)
{
    return strtoull(word, NULL, 10);
}

static enum hf_status run(struct puppet *puppet, struct hf_op *op)
{
    return driver_run(&puppet->driver, op, &puppet->err);
}

/* KEY [MAX_AGE_MS [SKIP_CACHE]] */
static enum hf_status get(struct puppet *puppet, const char *const *words)
{
    struct hf_call_options options = {.size = sizeof(options),
                                      .max_age_ms = (uint32_t)number(words[1]),
                                      .skip_cache = (uint32_t)number(words[2])};
    struct hf_record *record;
    enum hf_status status = run(puppet, hf_get_op(hf_text(words[0]), &options, &record));
    if (status == HF_OK)
        RESULT("%s", record->value.data);
    hf_record_free(record);
    return status;
}

/* KEY VALUE [TTL_MS] */
static enum hf_status set(struct puppet *puppet, const char *const *words)
{
    struct hf_write_options options = {.size = sizeof(options), .ttl_ms = number(words[2])};
    return run(puppet, hf_set_op(hf_text(words[0]), hf_text(words[1]), &options, NULL));
}

/* KEY */
static enum hf_status increment(struct puppet *puppet, const char *const *words)
{
    int64_t sum = 0;
    enum hf_status status = run(puppet, hf_increment_op(hf_text(words[0]), 1, NULL, &sum));
    RESULT("%" PRId64, sum);
    return status;
}

/* NAME LEASE_MS WAIT_MS */
static enum hf_status lock(struct puppet *puppet, const char *const *words)
{
    struct hf_wait_options options = {.size = sizeof(options), .wait_ms = number(words[2])};
    uint64_t token = 0;
    enum hf_status status =
        run(puppet, hf_lock_acquire_op(hf_text(words[0]), number(words[1]), &options, &token));
    RESULT("%" PRIu64, token);
    return status;
}

/* ID */
static enum hf_status view(struct puppet *puppet, const char *const *words)
{
    struct hf_session *session;
    enum hf_status status = run(puppet, hf_session_get_op(hf_text(words[0]), NULL, &session));
    if (status == HF_OK)
        RESULT("%s", session->user.data);
    hf_session_free(session);
    return status;
}

/* USER */
static enum hf_status end_all(struct puppet *puppet, const char *const *words)
{
    return run(puppet, hf_session_end_all_op(hf_text(words[0]), hf_text(""), NULL, NULL));
}

static enum hf_status primary(struct puppet *puppet, const char *const *words)
{
    (void)words;
    hf_client_primary(puppet->driver.client, puppet->result);
    return HF_OK;
}

static enum hf_status hits(struct puppet *puppet, const char *const *words)
{
    (void)words;
    RESULT("%lu", puppet->cache_hits);
    return HF_OK;
}

static enum hf_status plan_force(struct puppet *puppet, const char *const *words)
{
    (void)words;
    struct hf_force_plan *plan;
    enum hf_status status = run(puppet, hf_plan_force_op(NULL, NULL, &plan));
    if (status == HF_OK)
        RESULT("%s without %s", plan->member, plan->missing_count > 0 ? plan->missing[0] : "");
    hf_force_plan_free(plan);
    return status;
}

/* ID */
static enum hf_status force(struct puppet *puppet, const char *const *words)
{
    struct hf_group_report *report;
    enum hf_status status = run(puppet, hf_force_failover_op(words[0], NULL, &report));
    if (status == HF_OK)
        RESULT("%s", report->primary);
    hf_group_report_free(report);
    return status;
}

/* ID */
static enum hf_status remove_member(struct puppet *puppet, const char *const *words)
{
    struct hf_group_report *report;
    enum hf_status status = run(puppet, hf_remove_member_op(words[0], NULL, &report));
    if (status == HF_OK)
        RESULT("%zu", report->member_count);
    hf_group_report_free(report);
    return status;
}

/* ---- A load in the background ---- */

static struct hf_op *count_op(struct counter *counter)
{
    return hf_increment_op(hf_text(counter->key), 1, NULL, &counter->sum);
}

/* Returns whether to go on. */
static bool check_count(struct counter *counter, enum hf_status status, const struct hf_error *err)
{
    if (status != HF_OK || counter->sum != ++counter->expected) {
        fprintf(stderr, "%s: status %d, sum %" PRId64 " for %" PRId64 ": %s\n", counter->key,
                status, counter->sum, counter->expected, status == HF_OK ? "" : err->message);
        abort();
    }
    counter->puppet->counted++;
    return !counter->puppet->is_stopping;
}

static void *count_blocking(void *context)
{
    struct counter *counter = context;
    struct hf_error err;
    while (check_count(counter, hf_op_run(counter->puppet->driver.client, count_op(counter), &err),
                       &err))
        continue;
    return NULL;
}

static void on_counted(void *context, enum hf_status status, const struct hf_error *err);

static void start_count(struct counter *counter)
{
    struct hf_async *async = counter->puppet->driver.async;
    HF_ASSERT(hf_op_start(async, count_op(counter), on_counted, counter, NULL) == HF_OK);
}

static void on_counted(void *context, enum hf_status status, const struct hf_error *err)
{
    if (check_count(context, status, err))
        start_count(context);
}

static void *count_async(void *context)
{
    struct puppet *puppet = context;
    for (size_t i = 0; i < puppet->counter_count; i++)
        start_count(&puppet->counters[i]);
    uv_run(&puppet->driver.loop, UV_RUN_DEFAULT);
    return NULL;
}

/* COUNTERS: so many threads, or calls at once on the loop. */
static enum hf_status start_counting(struct puppet *puppet, const char *const *words)
{
    puppet->counter_count = hf_min(number(words[0]), COUNTER_LIMIT);
    puppet->counters = hf_alloc(puppet->counter_count * sizeof(*puppet->counters));
    for (size_t i = 0; i < puppet->counter_count; i++) {
        struct counter *counter = &puppet->counters[i];
        counter->puppet = puppet;
        snprintf(counter->key, sizeof(counter->key), "counter:%zu", i);
        if (!puppet->driver.is_async)
            HF_ASSERT(pthread_create(&counter->thread, NULL, count_blocking, counter) == 0);
    }
    if (puppet->driver.is_async)
        HF_ASSERT(pthread_create(&puppet->loop_thread, NULL, count_async, puppet) == 0);
    return HF_OK;
}

static enum hf_status counted(struct puppet *puppet, const char *const *words)
{
    (void)words;
    RESULT("%lu", puppet->counted);
    return HF_OK;
}

static enum hf_status stop_counting(struct puppet *puppet, const char *const *words)
{
    puppet->is_stopping = true;
    if (puppet->driver.is_async)
        pthread_join(puppet->loop_thread, NULL);
    for (size_t i = 0; i < puppet->counter_count && !puppet->driver.is_async; i++)
        pthread_join(puppet->counters[i].thread, NULL);
    free(puppet->counters);
    puppet->counters = NULL;
    return counted(puppet, words);
}

/* ---- The program ---- */

static const struct {
    const char *name;
    enum hf_status (*run)(struct puppet *puppet, const char *const *words);
} calls[] = {
    {"get", get},
    {"set", set},
    {"increment", increment},
    {"lock", lock},
    {"view", view},
    {"end_all", end_all},
    {"primary", primary},
    {"hits", hits},
    {"plan_force", plan_force},
    {"force", force},
    {"remove", remove_member},
    {"counted", counted},
    {"start_counting", start_counting},
    {"stop_counting", stop_counting},
};

static void obey(struct puppet *puppet, char *line)
{
    const char *words[WORD_LIMIT];
    for (size_t i = 0; i < WORD_LIMIT; i++)
        words[i] = line == NULL ? "" : strsep(&line, " \n");
    size_t call = 0;
    while (strcmp(calls[call].name, words[0]) != 0)
        HF_ASSERT(++call < HF_COUNT_OF(calls));
    puppet->result[0] = '\0';
    enum hf_status status = calls[call].run(puppet, words + 1);
    printf("%d %s\n", status, status == HF_OK ? puppet->result : puppet->err.message);
    fflush(stdout);
}

static void on_event(void *context, const struct hf_policy_event *event)
{
    struct puppet *puppet = context;
    puppet->cache_hits += event->kind == HF_ON_CACHE_HIT;
}

int main(int argc, char **argv)
{
    HF_ASSERT(argc == 3);
    struct puppet puppet = {.driver.is_async = strcmp(argv[1], "async") == 0};
    struct hf_client_options options = {
        .size = sizeof(options), .on_event = on_event, .event_context = &puppet};
    struct hf_client *client;
    if (hf_client_open(argv[2], &options, &client, &puppet.err) != HF_OK) {
        fprintf(stderr, "%s\n", puppet.err.message);
        return 1;
    }
    driver_open(&puppet.driver, client);
    for (char line[1024]; fgets(line, sizeof(line), stdin) != NULL;)
        obey(&puppet, line);
    if (puppet.counters != NULL) /* The test has failed, and left them running. */
        (void)stop_counting(&puppet, NULL);
    driver_close(&puppet.driver);
    return 0;
}
