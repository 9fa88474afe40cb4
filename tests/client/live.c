/* Every call of libholdfast against a real group of members a, b and c, through the shared library.
 * tests/system/test_library.py starts the group and runs one test at a time:
 *
 *   client_live TEST MEMBERS SECRET [PID OF THE PRIMARY] */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include <holdfast/holdfast.h>

#include "base/memory.h"
#include "base/random.h"
#include "tests/support/test.h"

#define WRITE(...)                                                                                 \
    (&(struct hf_write_options){.size = sizeof(struct hf_write_options), __VA_ARGS__})
#define HOUR_MS 3600000

#define assert_status(call, expected)                                                              \
    do {                                                                                           \
        enum hf_status status_ = (call);                                                           \
        if (status_ != (expected))                                                                 \
            fail_msg("status %d: %s", status_, status_ == HF_OK ? "" : group->err.message);        \
    } while (0)
#define assert_ok(call) assert_status(call, HF_OK)

struct group {
    const char *members;
    const char *secret;
    pid_t primary_pid;
    struct hf_client *client;
    struct hf_error err;
};

static struct hf_client *open_client(const struct group *group)
{
    struct hf_client_options options = {
        .size = sizeof(options), .timeout_ms = 20000, .secret = hf_text(group->secret)};
    struct hf_client *client;
    HF_ASSERT(hf_client_open(group->members, &options, &client, NULL) == HF_OK);
    return client;
}

/* With a NULL `value`, that there is no such key. */
static void assert_holds(struct group *group, const char *key, const char *value)
{
    struct hf_record *record;
    assert_status(hf_get(group->client, hf_text(key), NULL, &record, &group->err),
                  value == NULL ? HF_NOT_FOUND : HF_OK);
    if (value != NULL)
        assert_slice_equal(record->value, hf_text(value));
    hf_record_free(record);
}

static enum hf_status set(struct group *group, const char *key, const char *value,
                          const struct hf_write_options *options, struct hf_version *version)
{
    return hf_set(group->client, hf_text(key), hf_text(value), options, version, &group->err);
}

static int64_t ttl_of(struct group *group, const char *key)
{
    int64_t ttl_ms = 0;
    assert_ok(hf_ttl(group->client, hf_text(key), NULL, &ttl_ms, &group->err));
    return ttl_ms;
}

static void conditions_decide_a_write(void **state)
{
    struct group *group = *state;
    struct hf_client *client = group->client;
    struct hf_slice key = hf_text("colour");
    struct hf_version first;
    struct hf_version second;
    assert_ok(hf_ping(client, NULL, &group->err));
    assert_status(set(group, "colour", "red", WRITE(.condition = HF_IF_PRESENT), NULL),
                  HF_CONFLICT);
    assert_holds(group, "colour", NULL);
    assert_ok(set(group, "colour", "teal", WRITE(.condition = HF_IF_ABSENT), &first));
    assert_status(set(group, "colour", "red", WRITE(.condition = HF_IF_ABSENT), NULL), HF_CONFLICT);

    assert_ok(hf_compare_and_swap(client, key, first, hf_text("blue"), NULL, &second, &group->err));
    assert_status(hf_compare_and_swap(client, key, first, hf_text("red"), NULL, NULL, &group->err),
                  HF_CONFLICT);
    assert_status(
        hf_delete(client, key, WRITE(.condition = HF_IF_VERSION, .version = first), &group->err),
        HF_CONFLICT);
    assert_holds(group, "colour", "blue");
    assert_ok(
        hf_delete(client, key, WRITE(.condition = HF_IF_VERSION, .version = second), &group->err));
    assert_status(hf_delete(client, key, NULL, &group->err), HF_NOT_FOUND);
}

static void deadlines_are_set_kept_and_removed(void **state)
{
    struct group *group = *state;
    struct hf_client *client = group->client;
    struct hf_slice key = hf_text("lease");
    int64_t ttl_ms;
    assert_status(hf_ttl(client, key, NULL, &ttl_ms, &group->err), HF_NOT_FOUND);
    assert_status(hf_expire(client, key, 1, NULL, &group->err), HF_NOT_FOUND);
    assert_status(hf_persist(client, key, NULL, &group->err), HF_NOT_FOUND);

    assert_ok(set(group, "lease", "1", WRITE(.ttl_ms = HOUR_MS), NULL));
    assert_ok(set(group, "lease", "2", WRITE(.keep_ttl = true), NULL));
    assert_in_range(ttl_of(group, "lease"), HOUR_MS / 2, HOUR_MS);
    for (int twice = 0; twice < 2; twice++)
        assert_ok(hf_persist(client, key, NULL, &group->err));
    assert_int_equal(ttl_of(group, "lease"), HF_NO_TTL);

    assert_ok(hf_expire(client, key, 50, NULL, &group->err));
    enum hf_status status;
    while ((status = hf_ttl(client, key, NULL, &ttl_ms, &group->err)) == HF_OK)
        assert_in_range(ttl_ms, 0, 50);
    assert_status(status, HF_NOT_FOUND);
}

static void counters_go_both_ways(void **state)
{
    struct group *group = *state;
    struct hf_slice key = hf_text("visits");
    int64_t sum = 0;
    assert_ok(hf_increment(group->client, key, 5, WRITE(.ttl_ms = HOUR_MS), &sum, &group->err));
    assert_ok(hf_increment(group->client, key, -7, WRITE(.ttl_ms = 1), &sum, &group->err));
    assert_int_equal(sum, -2);
    assert_in_range(ttl_of(group, "visits"), HOUR_MS / 2, HOUR_MS);
    assert_status(hf_increment(group->client, key, INT64_MIN, NULL, NULL, &group->err), HF_INVALID);
    assert_holds(group, "visits", "-2");
}

static void any_bytes_survive_up_to_the_limits(void **state)
{
    struct group *group = *state;
    const size_t largest = 16 * HF_MIB;
    char *bytes = hf_alloc(largest);
    uint64_t seed = 1;
    for (size_t i = 1; i < largest; i++)
        bytes[i] = (char)hf_prng_next(&seed);

    const size_t sizes[][2] = {{0, 0}, {1, 1}, {600, 70000}, {16 * HF_KIB, largest}};
    for (size_t i = 0; i < HF_COUNT_OF(sizes); i++) {
        struct hf_slice key = {sizes[i][0] == 0 ? NULL : bytes, sizes[i][0]};
        struct hf_slice value = {sizes[i][1] == 0 ? NULL : bytes, sizes[i][1]};
        struct hf_version version;
        struct hf_record *record;
        assert_ok(hf_set(group->client, key, value, NULL, &version, &group->err));
        assert_ok(hf_get(group->client, key, NULL, &record, &group->err));
        assert_true(hf_slice_equal(record->value, value));
        assert_memory_equal(&record->version, &version, sizeof(version));
        assert_int_equal(record->ttl_ms, HF_NO_TTL);
        hf_record_free(record);
    }
    free(bytes);
}

static void a_scan_gives_each_key_of_its_prefix_once(void **state)
{
    struct group *group = *state;
    struct hf_batch *batch = hf_batch_create();
    for (int i = 0; i < 256; i++) {
        hf_batch_set(batch, hf_slice_of((char[]){'s', '*', (char)i}, 3), hf_text(""), NULL);
        hf_batch_set(batch, hf_slice_of((char[]){'s', '+', (char)i}, 3), hf_text(""), NULL);
    }
    assert_ok(hf_batch_run(group->client, batch, NULL, NULL, &group->err));
    hf_batch_free(batch);

    int times_seen[256] = {0};
    struct hf_key_page *page = NULL;
    do {
        struct hf_key_page *previous = page;
        struct hf_slice place = previous == NULL ? hf_text("") : previous->next;
        assert_ok(hf_scan(group->client, hf_text("s*"), place, 50, NULL, &page, &group->err));
        hf_key_page_free(previous);
        assert_in_range(page->key_count, 0, 50);
        for (size_t i = 0; i < page->key_count; i++)
            times_seen[(unsigned char)page->keys[i].data[2]]++;
    } while (!page->done);
    hf_key_page_free(page);
    for (int i = 0; i < 256; i++)
        assert_int_equal(times_seen[i], 1);
}

static void a_batch_gives_a_result_for_each_operation(void **state)
{
    struct group *group = *state;
    struct hf_batch *batch = hf_batch_create();
    hf_batch_check(batch, hf_text("cart"), WRITE(.condition = HF_IF_ABSENT));
    hf_batch_get(batch, hf_text("cart"));
    hf_batch_set(batch, hf_text("cart"), hf_text("tea"), NULL);
    hf_batch_expire(batch, hf_text("cart"), HOUR_MS);
    hf_batch_get(batch, hf_text("cart"));
    hf_batch_increment(batch, hf_text("carts"), 3, NULL);
    hf_batch_delete(batch, hf_text("no cart"), NULL);
    struct hf_batch_results *results;
    assert_ok(hf_batch_run(group->client, batch, NULL, &results, &group->err));
    hf_batch_free(batch);

    assert_int_equal(results->count, 7);
    for (size_t i = 0; i < results->count; i++)
        assert_int_equal(results->at[i]->status, i == 1 || i == 6 ? HF_NOT_FOUND : HF_OK);
    assert_slice_equal(results->at[4]->value, hf_text("tea"));
    assert_memory_equal(&results->at[4]->version, &results->at[2]->version,
                        sizeof(struct hf_version));
    assert_in_range(results->at[4]->ttl_ms, HOUR_MS / 2, HOUR_MS);
    assert_int_equal(results->at[5]->sum, 3);
    hf_batch_results_free(results);
}

static void a_batch_that_fails_changes_nothing(void **state)
{
    struct group *group = *state;
    assert_ok(set(group, "word", "not a number", NULL, NULL));
    for (int conflict = 0; conflict < 2; conflict++) {
        struct hf_batch *batch = hf_batch_create();
        hf_batch_set(batch, hf_text("first"), hf_text("1"), NULL);
        hf_batch_set(batch, hf_text("word"), hf_text("changed"), NULL);
        if (conflict)
            hf_batch_check(batch, hf_text("word"), WRITE(.condition = HF_IF_ABSENT));
        else
            hf_batch_increment(batch, hf_text("word"), 1, NULL);
        assert_status(hf_batch_run(group->client, batch, NULL, NULL, &group->err),
                      conflict ? HF_CONFLICT : HF_INVALID);
        assert_contains(group->err.message, "3");
        hf_batch_free(batch);
        assert_holds(group, "first", NULL);
        assert_holds(group, "word", "not a number");
    }
}

enum {
    RACERS = 4,
    WINS = 25
};

struct racer {
    pthread_t thread;
    const struct group *group;
    enum hf_status status;
};

/* Lengthens the value by one byte. */
static enum hf_status try_to_append(struct hf_client *client)
{
    static const char filler[RACERS * WINS + 1] = {0};
    struct hf_record *record;
    enum hf_status status = hf_get(client, hf_text("race"), NULL, &record, NULL);
    if (status == HF_OK)
        status = hf_compare_and_swap(client, hf_text("race"), record->version,
                                     hf_slice_of(filler, record->value.size + 1), NULL, NULL, NULL);
    hf_record_free(record);
    return status;
}

static void *race(void *context)
{
    struct racer *racer = context;
    struct hf_client *client = open_client(racer->group);
    for (int wins = 0; wins < WINS && racer->status == HF_OK; wins++) {
        while ((racer->status = try_to_append(client)) == HF_CONFLICT)
            continue;
    }
    hf_client_close(client);
    return NULL;
}

static void racing_swaps_lose_no_update(void **state)
{
    struct group *group = *state;
    assert_ok(set(group, "race", "", NULL, NULL));
    struct racer racers[RACERS];
    for (int i = 0; i < RACERS; i++) {
        racers[i] = (struct racer){.group = group};
        assert_int_equal(pthread_create(&racers[i].thread, NULL, race, &racers[i]), 0);
    }
    for (int i = 0; i < RACERS; i++)
        pthread_join(racers[i].thread, NULL);
    for (int i = 0; i < RACERS; i++)
        assert_int_equal(racers[i].status, HF_OK);

    struct hf_record *record;
    assert_ok(hf_get(group->client, hf_text("race"), NULL, &record, &group->err));
    assert_int_equal(record->value.size, RACERS * WINS);
    hf_record_free(record);
}

static void the_group_is_administered(void **state)
{
    struct group *group = *state;
    struct hf_group_report *before;
    struct hf_group_report *after;
    assert_ok(hf_group_status(group->client, NULL, &before, &group->err));
    assert_true(before->from_primary);
    assert_int_equal(before->member_count, 3);
    assert_int_equal(before->replication, HF_REPLICATION_SYNC);
    const struct hf_member_report *next =
        before->members[strcmp(before->primary, "c") == 0 ? 1 : 2];
    assert_int_equal(next->role, HF_MEMBER_SECONDARY);
    assert_contains(group->members, next->address);

    assert_ok(hf_failover(group->client, next->id, NULL, &after, &group->err));
    assert_string_equal(after->primary, next->id);
    assert_true(after->epoch > before->epoch);
    hf_group_report_free(after);
    hf_group_report_free(before);

    assert_ok(hf_set_replication(group->client, HF_REPLICATION_ASYNC, NULL, &after, &group->err));
    assert_int_equal(after->replication, HF_REPLICATION_ASYNC);
    hf_group_report_free(after);
    assert_ok(hf_set_replication(group->client, HF_REPLICATION_SYNC, NULL, NULL, &group->err));
    assert_status(hf_failover(group->client, "nobody", NULL, NULL, &group->err), HF_INVALID);
}

/* Moves a coin from one key to another, in batches, while the primary is killed. */
static void a_killed_primary_loses_and_repeats_nothing(void **state)
{
    struct group *group = *state;
    struct hf_batch *move = hf_batch_create();
    hf_batch_increment(move, hf_text("from"), -1, NULL);
    hf_batch_increment(move, hf_text("to"), 1, NULL);

    for (int64_t moved = 1; moved <= 200; moved++) {
        if (moved == 100) {
            assert_true(group->primary_pid > 0);
            assert_int_equal(kill(group->primary_pid, SIGKILL), 0);
        }
        struct hf_batch_results *results;
        assert_ok(hf_batch_run(group->client, move, NULL, &results, &group->err));
        assert_int_equal(results->at[0]->sum, -moved);
        assert_int_equal(results->at[1]->sum, moved);
        hf_batch_results_free(results);
    }
    hf_batch_free(move);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fprintf(stderr, "usage: %s TEST MEMBERS SECRET [PID]\n", argv[0]);
        return 2;
    }
    struct group group = {.members = argv[2], .secret = argv[3]};
    group.primary_pid = argc > 4 ? (pid_t)strtol(argv[4], NULL, 10) : 0;
    group.client = open_client(&group);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(conditions_decide_a_write, &group),
        cmocka_unit_test_prestate(deadlines_are_set_kept_and_removed, &group),
        cmocka_unit_test_prestate(counters_go_both_ways, &group),
        cmocka_unit_test_prestate(any_bytes_survive_up_to_the_limits, &group),
        cmocka_unit_test_prestate(a_scan_gives_each_key_of_its_prefix_once, &group),
        cmocka_unit_test_prestate(a_batch_gives_a_result_for_each_operation, &group),
        cmocka_unit_test_prestate(a_batch_that_fails_changes_nothing, &group),
        cmocka_unit_test_prestate(racing_swaps_lose_no_update, &group),
        cmocka_unit_test_prestate(the_group_is_administered, &group),
        cmocka_unit_test_prestate(a_killed_primary_loses_and_repeats_nothing, &group),
    };
    cmocka_set_test_filter(argv[1]);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    hf_client_close(group.client);
    return failures;
}
