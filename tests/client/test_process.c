/* A client among its program's threads, children and signals. */
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/mock.h"

#define KEY hf_text("key")

enum {
    THREADS = 12,
    CALLS = 50
};

static void *write_many(void *client)
{
    for (int i = 0; i < CALLS; i++)
        HF_ASSERT(hf_increment(client, KEY, 1, NULL, NULL, NULL) == HF_OK);
    return NULL;
}

static void threads_share_a_bounded_pool(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}));
    struct hf_client_options options = PATIENT;
    options.connections = 3;
    struct hf_client *client = mock_client(member, NULL, options);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_many, client), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(mock_seen(member).requests, THREADS * CALLS);
    assert_in_range(mock_seen(member).connections, 1, 3);
    mock_finish(client, member, NULL);
}

static void *wait_for_lock(void *client)
{
    struct hf_wait_options options = {.size = sizeof(options), .wait_ms = 1500};
    uint64_t token;
    (void)hf_lock_acquire(client, KEY, 5, &options, &token, NULL);
    return NULL;
}

static void a_wait_keeps_out_other_waits_until_their_deadline_and_nothing_else(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.signs_of_life = 70, .values = ":7"}, {.values = ":7"}));
    struct hf_client_options options = PATIENT;
    options.connections = 1;
    struct hf_client *client = mock_client(member, NULL, options);
    pthread_t waiter;
    assert_int_equal(pthread_create(&waiter, NULL, wait_for_lock, client), 0);
    mock_wait_requests(member, 1);

    struct hf_wait_options briefly = {.size = sizeof(briefly), .timeout_ms = 10, .wait_ms = 10};
    uint64_t token;
    struct hf_error err;
    assert_int_equal(hf_lock_acquire(client, KEY, 5, &briefly, &token, &err), HF_UNAVAILABLE);
    assert_contains(err.message, "connections");
    assert_int_equal(hf_increment(client, KEY, 1, NULL, NULL, NULL), HF_OK);
    assert_int_equal(mock_seen(member).connections, 2);
    pthread_join(waiter, NULL);
    mock_finish(client, member, NULL);
}

static bool is_refused_after_fork(struct hf_client *client)
{
    struct hf_error err;
    struct hf_record *record;
    char address[HF_ADDRESS_TEXT_SIZE];
    return hf_get(client, KEY, NULL, &record, NULL) == HF_INVALID &&
           hf_increment(client, KEY, 1, NULL, NULL, &err) == HF_INVALID &&
           strstr(err.message, "fork") != NULL && !hf_client_primary(client, address);
}

static void a_child_is_refused_and_disturbs_nothing(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}));
    struct hf_client *client = mock_client(member, NULL, PATIENT);
    assert_int_equal(hf_increment(client, KEY, 1, NULL, NULL, NULL), HF_OK);
    struct mock_tag parents = mock_seen(member).tag;

    pid_t child = fork();
    if (child == 0) {
        bool refused = is_refused_after_fork(client);
        hf_client_close(client);
        client = mock_client(member, NULL, PATIENT);
        _exit(!refused || hf_increment(client, KEY, 1, NULL, NULL, NULL) != HF_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_memory_not_equal(mock_seen(member).tag.lane, parents.lane, sizeof(parents.lane));

    assert_int_equal(hf_increment(client, KEY, 1, NULL, NULL, NULL), HF_OK);
    assert_int_equal(mock_seen(member).requests, 3);
    assert_int_equal(mock_seen(member).connections, 2);
    mock_finish(client, member, NULL);
}

static bool blocks_signals(const char *thread_id)
{
    char path[300];
    snprintf(path, sizeof(path), "/proc/self/task/%s/status", thread_id);
    FILE *file = fopen(path, "r");
    if (file == NULL)
        return false;
    unsigned long long blocked = 0;
    for (char line[256]; fgets(line, sizeof(line), file) != NULL;) {
        if (strncmp(line, "SigBlk:", strlen("SigBlk:")) == 0)
            blocked = strtoull(line + strlen("SigBlk:"), NULL, 16);
    }
    fclose(file);
    return (blocked >> (SIGINT - 1) & blocked >> (SIGTERM - 1) & blocked >> (SIGCHLD - 1) & 1) != 0;
}

static size_t threads_that_block_signals(void)
{
    size_t count = 0;
    DIR *threads = opendir("/proc/self/task");
    HF_ASSERT(threads != NULL);
    for (const struct dirent *entry; (entry = readdir(threads)) != NULL;)
        count += entry->d_name[0] != '.' && blocks_signals(entry->d_name);
    closedir(threads);
    return count;
}

static void a_caches_thread_takes_no_signal_and_stays_with_the_parent(void **state)
{
    (void)state;
    struct mock *member = MOCK(MOCK_STEPS({.values = ":7"}, {.act = MOCK_STAY_SILENT}));
    struct hf_client *plain = mock_client(member, NULL, PATIENT);
    assert_int_equal(hf_increment(plain, KEY, 1, NULL, NULL, NULL), HF_OK);
    size_t before = threads_that_block_signals();
    struct hf_client_options options = PATIENT;
    options.cache_bytes = HF_MIB;
    struct hf_client *caching = mock_client(member, NULL, options);
    mock_wait_requests(member, 2);
    assert_int_equal(threads_that_block_signals(), before + 1);

    struct sigaction action;
    assert_int_equal(sigaction(SIGPIPE, NULL, &action), 0);
    assert_ptr_equal(action.sa_handler, SIG_DFL);

    pid_t child = fork();
    if (child == 0) {
        bool refused = is_refused_after_fork(caching);
        hf_client_close(caching);
        _exit(!refused);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);

    hf_client_close(caching); /* Without waiting for the silent member. */
    mock_finish(plain, member, NULL);
}

int main(void)
{
    signal(SIGPIPE, SIG_DFL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_share_a_bounded_pool),
        cmocka_unit_test(a_wait_keeps_out_other_waits_until_their_deadline_and_nothing_else),
        cmocka_unit_test(a_child_is_refused_and_disturbs_nothing),
        cmocka_unit_test(a_caches_thread_takes_no_signal_and_stays_with_the_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
