/* `holdfast bench`: its options, its keys and what it prints. client/bench makes the load. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/parse.h"
#include "base/plural.h"
#include "base/random.h"
#include "client/bench/load.h"
#include "client/bench/native.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/stop.h"

#define KEY_LIMIT UINT64_C(100000000)

static const struct tool_option option_workload = {"--workload", "NAME",
                                                   "only writes, reads, views or latency"};
static const struct tool_option option_keys = {"--keys", "N",
                                               "how many keys to use (default 10000)"};
static const struct tool_option option_value_size = {"--value-size", "SIZE",
                                                     "of each value, up to 1MiB (default 512)"};
static const struct tool_option option_connections = {"--connections", "N",
                                                      "how many to use at once (default 50)"};
static const struct tool_option option_pipeline = {"--pipeline", "N",
                                                   "requests that are sent together (default 1)"};
static const struct tool_option option_rate = {"--rate", "N",
                                               "requests a second (default: as many as it can)"};
static const struct tool_option option_duration = {"--duration", "DURATION",
                                                   "of each test (default 2s)"};
static const struct tool_option option_through = {"--through", "HOST:PORT",
                                                  "use this member instead of the primary"};

static const struct test {
    const char *name;
    const char *workload; /* Which chooses it. */
    enum hf_load_mode mode;
    bool is_alone; /* One request at a time, whatever the options say. */
} tests[] = {
    {"writes", "writes", HF_LOAD_WRITE, false},   {"reads", "reads", HF_LOAD_READ, false},
    {"page views", "views", HF_LOAD_VIEW, false}, {"one write", "latency", HF_LOAD_WRITE, true},
    {"one read", "latency", HF_LOAD_READ, true},
};

struct bench {
    struct hf_client *client;
    const struct job *job;
    struct hf_load_plan plan; /* What every stage starts from. */
    char prefix[HF_LOAD_PREFIX_LIMIT + 1];
    uint64_t keys_sent;
    json_t *rows; /* With --json. */

    /* The stage that is running, or ran last. */
    const char *stage;
    const struct hf_load_plan *running;
    struct hf_load_result result;
};

/* ---- Options ---- */

static bool is_chosen(const struct job *job, const struct test *test)
{
    const char *workload = value_of(job, &option_workload);
    return workload == NULL || strcmp(workload, test->workload) == 0;
}

static size_t count_chosen(const struct job *job)
{
    size_t count = 0;
    for (size_t at = 0; at < HF_COUNT_OF(tests); at++)
        count += is_chosen(job, &tests[at]);
    return count;
}

static enum hf_status read_value_size(const struct job *job, uint64_t *size, struct hf_error *err)
{
    const char *text = value_of(job, &option_value_size);
    if (text == NULL ||
        (hf_parse_size(text, size, NULL) == HF_OK && *size >= 1 && *size <= HF_LOAD_VALUE_LIMIT))
        return HF_OK;
    return hf_fail(err, HF_INVALID, "--value-size is '%.64s': give 1 to 1MiB, like 512 or 4KiB",
                   text);
}

static enum hf_status read_plan(const struct job *job, struct hf_load_plan *plan,
                                struct hf_error *err)
{
    *plan = (struct hf_load_plan){.protocol = &hf_load_native,
                                  .patience_ms = 5000,
                                  .keys = 10000,
                                  .value_size = 512,
                                  .plain = true,
                                  .connections = 50,
                                  .pipeline = 1,
                                  .duration_ms = 2000};
    if (count_chosen(job) == 0)
        return hf_fail(err, HF_INVALID,
                       "--workload is '%.64s': give writes, reads, views or latency",
                       value_of(job, &option_workload));
    if (read_count(job, &option_keys, KEY_LIMIT, &plan->keys, err) != HF_OK ||
        read_value_size(job, &plan->value_size, err) != HF_OK ||
        read_count(job, &option_connections, HF_LOAD_CONNECTION_LIMIT, &plan->connections, err) !=
            HF_OK ||
        read_count(job, &option_pipeline, HF_LOAD_PIPELINE_LIMIT, &plan->pipeline, err) != HF_OK ||
        read_count(job, &option_rate, HF_LOAD_RATE_LIMIT, &plan->rate, err) != HF_OK ||
        read_duration(job, &option_duration, 1, DAY_MS, &plan->duration_ms, err) != HF_OK ||
        read_duration(job, &option_timeout, 1, DAY_MS, &plan->patience_ms, err) != HF_OK)
        return HF_INVALID;
    if (has(job, &option_through) &&
        hf_address_parse(hf_text(value_of(job, &option_through)), &plan->server, err) != HF_OK) {
        hf_error_wrap(err, "--through");
        return HF_INVALID;
    }
    /* A minute more than the run would take if keys were set at 1,000 and 10 MB a second. */
    plan->ttl_s = 60 + count_chosen(job) * plan->duration_ms / 1000 + plan->keys / 1000 +
                  plan->keys * plan->value_size / 10000000;
    return HF_OK;
}

/* ---- Output ---- */

static void show_progress(void *context, uint64_t answered, uint64_t elapsed_us)
{
    const struct bench *bench = context;
    const struct hf_load_plan *plan = bench->running;
    uint64_t percent = hf_load_takes_each_once(plan) ? answered * 100 / plan->keys
                                                     : elapsed_us / 10 / plan->duration_ms;
    fprintf(stderr, "\r\033[K%s: %" PRIu64 "%%, %" PRIu64 " a second", bench->stage,
            hf_min(percent, 100), answered * 1000000 / elapsed_us);
}

static void print_heading(const struct bench *bench)
{
    const struct hf_load_plan *plan = &bench->plan;
    printf("%s named %s*, with values of %s, %s %s\n\n", hf_plural(plan->keys, "key", "keys").text,
           bench->prefix, hf_plural(plan->value_size, "byte", "bytes").text,
           has(bench->job, &option_through) ? "through" : "on the primary at", plan->server.text);
    printf("%-10s %11s %8s %10s %8s %8s %8s %8s %7s\n", "TEST", "CONNECTIONS", "PIPELINE",
           "PER SECOND", "P50 MS", "P99 MS", "P99.9 MS", "MAX MS", "FAILED");
}

static void report(const struct bench *bench, const struct hf_load_plan *plan)
{
    static const struct {
        const char *name;
        unsigned permille;
    } latencies[] = {{"p50_us", 500}, {"p99_us", 990}, {"p999_us", 999}, {"max_us", 1000}};
    const struct hf_load_result *result = &bench->result;
    /* At a low rate, the last answer can come long before the end. */
    uint64_t elapsed_us = hf_max(result->elapsed_us, plan->duration_ms * 1000);
    uint64_t per_second = (uint64_t)((double)result->succeeded * 1e6 / (double)elapsed_us + 0.5);
    if (bench->job->json) {
        json_t *row = json_pack("{s:s, s:I, s:I, s:I, s:I, s:I, s:I}", "test", bench->stage,
                                "connections", (json_int_t)plan->connections, "pipeline",
                                (json_int_t)plan->pipeline, "per_second", (json_int_t)per_second,
                                "succeeded", (json_int_t)result->succeeded, "failed",
                                (json_int_t)result->failed, "dropped", (json_int_t)result->dropped);
        for (size_t at = 0; at < HF_COUNT_OF(latencies); at++) {
            uint64_t us = hf_histogram_permille_us(&result->latency, latencies[at].permille);
            json_object_set_new(row, latencies[at].name, json_integer((json_int_t)us));
        }
        json_array_append_new(bench->rows, row);
        return;
    }
    printf("%-10s %11" PRIu64 " %8" PRIu64 " %10" PRIu64, bench->stage, plan->connections,
           plan->pipeline, per_second);
    for (size_t at = 0; at < HF_COUNT_OF(latencies); at++)
        printf(" %8.2f",
               (double)hf_histogram_permille_us(&result->latency, latencies[at].permille) / 1000);
    printf(" %7" PRIu64 "\n", result->failed);
    if (result->dropped > 0)
        printf("  could not keep up with --rate: %" PRIu64 " waited too long, and were not sent\n",
               result->dropped);
    (void)fflush(stdout);
}

/* ---- Running ---- */

static enum hf_status find_primary(struct bench *bench, struct hf_error *err)
{
    struct hf_record *record;
    enum hf_status status = hf_get(bench->client, hf_text(bench->prefix), NULL, &record, err);
    if (status == HF_OK)
        hf_record_free(record);
    else if (status != HF_NOT_FOUND)
        return status;
    char address[HF_ADDRESS_TEXT_SIZE];
    if (!hf_client_primary(bench->client, address))
        return hf_fail(err, HF_UNAVAILABLE, "no member names a primary: see `holdfast status`");
    return hf_address_parse(hf_text(address), &bench->plan.server, err);
}

static enum hf_status run_stage(struct bench *bench, const char *stage,
                                const struct hf_load_plan *plan, struct hf_error *err)
{
    bench->stage = stage;
    bench->running = plan;
    memset(&bench->result, 0, sizeof(bench->result));
    enum hf_status status = hf_load_run(plan, &bench->result, err);
    bench->running = NULL;
    if (plan->on_progress != NULL)
        fputs("\r\033[K", stderr);
    if (status != HF_OK)
        hf_error_wrap(err, "%s", stage);
    else if (bench->result.was_stopped)
        return hf_fail(err, HF_UNAVAILABLE, "interrupted");
    return status;
}

static enum hf_status check_failures(const struct bench *bench, struct hf_error *err)
{
    const struct hf_load_result *result = &bench->result;
    if (result->failed == 0)
        return HF_OK;
    return hf_fail(err, HF_UNAVAILABLE, "%s: %s failed, the first with: %s", bench->stage,
                   hf_plural(result->failed, "request", "requests").text,
                   result->first_failure.message);
}

/* Goes through the keys with a modest amount in flight, whatever the tests are to use. */
static struct hf_load_plan plan_sweep(const struct bench *bench, enum hf_load_mode mode)
{
    struct hf_load_plan plan = bench->plan;
    plan.mode = mode;
    plan.untagged = true;
    plan.connections = hf_min(plan.connections, 8);
    plan.pipeline = hf_min(1 + 32768 / plan.value_size, 32);
    plan.rate = 0;
    return plan;
}

static enum hf_status set_keys(struct bench *bench, struct hf_error *err)
{
    struct hf_load_plan plan = plan_sweep(bench, HF_LOAD_FILL);
    plan.ends_on_failure = true; /* A full group refuses others' writes too, until we clean up. */
    enum hf_status status = run_stage(bench, "setting the keys", &plan, err);
    bench->keys_sent = bench->result.sent;
    return status == HF_OK ? check_failures(bench, err) : status;
}

static enum hf_status run_test(struct bench *bench, const struct test *test, struct hf_error *err)
{
    struct hf_load_plan plan = bench->plan;
    plan.mode = test->mode;
    plan.seed = (uint64_t)(test - tests);
    if (test->is_alone) {
        plan.connections = plan.pipeline = 1;
        plan.rate = 0;
    }
    enum hf_status status = run_stage(bench, test->name, &plan, err);
    if (status != HF_OK)
        return status;
    report(bench, &plan);
    return check_failures(bench, err);
}

static enum hf_status run_tests(struct bench *bench, struct hf_error *err)
{
    const struct hf_load_plan *plan = &bench->plan;
    if (bench->job->json)
        bench->rows = json_array();
    else
        print_heading(bench);
    (void)fflush(stdout);

    enum hf_status status = HF_OK;
    for (size_t at = 0; at < HF_COUNT_OF(tests) && status == HF_OK; at++) {
        if (is_chosen(bench->job, &tests[at]))
            status = run_test(bench, &tests[at], err);
    }
    if (bench->job->json)
        print_json(json_pack("{s:s, s:s, s:I, s:I, s:o}", "member", plan->server.text, "prefix",
                             bench->prefix, "keys", (json_int_t)plan->keys, "value_size",
                             (json_int_t)plan->value_size, "tests", bench->rows),
                   "\n");
    return status;
}

static bool remove_keys(struct bench *bench)
{
    struct hf_load_plan plan = plan_sweep(bench, HF_LOAD_REMOVE);
    plan.keys = bench->keys_sent;
    plan.stop_fd = -1;
    return run_stage(bench, "removing the keys", &plan, NULL) == HF_OK && bench->result.failed == 0;
}

/* Returns the outcome of the whole run, which was `status` so far. */
static enum hf_status clean_up(struct bench *bench, enum hf_status status, struct hf_error *err)
{
    /* The run may have ended because its member did. */
    if (bench->keys_sent == 0 || remove_keys(bench) ||
        (find_primary(bench, NULL) == HF_OK && remove_keys(bench)))
        return status;
    struct hf_error left;
    hf_error_set(&left, "the keys %s* could not be removed, and expire within %" PRIu64 " s",
                 bench->prefix, bench->plan.ttl_s);
    if (status == HF_OK)
        return hf_fail(err, HF_UNAVAILABLE, "%s", left.message);
    hf_error_advise(err, left.message);
    return status;
}

static enum hf_status run_bench(struct job *job, struct hf_error *err)
{
    struct hf_load_plan plan;
    if (read_plan(job, &plan, err) != HF_OK)
        return HF_INVALID;

    struct bench *bench = hf_alloc(sizeof(*bench));
    bench->client = use_client(job);
    bench->job = job;
    snprintf(bench->prefix, sizeof(bench->prefix), "holdfast-bench:%08" PRIx32 ":",
             (uint32_t)hf_random_id());
    bench->plan = plan;
    bench->plan.client = bench->client;
    bench->plan.prefix = bench->prefix;
    bench->plan.on_progress = isatty(STDERR_FILENO) ? show_progress : NULL;
    bench->plan.context = bench;

    enum hf_status status = has(job, &option_through) ? HF_OK : find_primary(bench, err);
    if (status == HF_OK)
        status = listen_for_stop(&bench->plan.stop_fd, err);
    if (status == HF_OK)
        status = set_keys(bench, err);
    if (status == HF_OK)
        status = run_tests(bench, err);
    status = clean_up(bench, status, err);
    free(bench);
    return status;
}

const struct command bench_command = {
    .name = "bench",
    .operands = "",
    .options = OPTIONS(&option_workload, &option_keys, &option_value_size, &option_connections,
                       &option_pipeline, &option_rate, &option_duration, &option_through),
    .summary = "Measure the group's throughput and latency",
    .details = "Runs writes, reads, page views, and then one write and one read at a time. It\n"
               "uses keys of its own, named holdfast-bench:*, which expire, and removes them at\n"
               "the end or on Ctrl-C. Without --rate it loads the group fully, which slows other\n"
               "clients. Exits 3 if a request fails.",
    .run = run_bench,
};
