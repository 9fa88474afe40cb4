/* Giving up a directory's data, with a crash before each system call that changes it. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "flags.h"
#include "server/config/data_dir.h"

#define IN_GROUP FLAGS("--data=d", "--members", TRIO)

enum {
    CRASHED = 42
};

static int steps_left; /* Until the crash; 0 for none. */

static void step(void)
{
    if (steps_left > 0 && --steps_left == 0)
        _exit(CRASHED);
}

// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-identifier-naming): the linker's names
#define WRAP(name, parameters, arguments)                                                          \
    int __real_##name parameters;                                                                  \
    int __wrap_##name parameters;                                                                  \
    int __wrap_##name parameters                                                                   \
    {                                                                                              \
        step();                                                                                    \
        return __real_##name arguments;                                                            \
    }

WRAP(fsync, (int fd), (fd))
WRAP(remove, (const char *path), (path))
WRAP(renameat, (int from, const char *old, int to, const char *new), (from, old, to, new))
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-identifier-naming)

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static struct hf_data_dir visit(const struct hf_config *config)
{
    struct hf_data_dir dir;
    struct hf_error err;
    if (hf_data_dir_open(config, &dir, &err) != HF_OK)
        fail_msg("refused: %s", err.message);
    hf_data_dir_close(&dir);
    return dir;
}

static void start_over(const struct hf_config *config, int crash_at)
{
    struct hf_data_dir dir;
    struct hf_error err;
    HF_ASSERT(hf_data_dir_open(config, &dir, &err) == HF_OK);
    steps_left = crash_at;
    HF_ASSERT(hf_data_dir_start_over(config, &dir, "a test says so", &err) == HF_OK);
    hf_data_dir_close(&dir);
}

static void end_refill(void)
{
    assert_int_equal(unlink("d/refilling"), 0);
}

static bool crashes_starting_over(const struct hf_config *config, int crash_at)
{
    pid_t child = fork();
    if (child == 0) {
        start_over(config, crash_at);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status) == CRASHED;
}

static void a_crash_at_any_step_is_finished_by_the_next_start(void **state)
{
    (void)state;
    struct hf_config config = accepted(IN_GROUP);
    uint64_t incarnation = visit(&config).incarnation;
    int crash_at = 1;
    for (bool crashed = true; crashed; crash_at++) {
        char entry[64];
        char value[64];
        snprintf(entry, sizeof(entry), "d/log/%d", crash_at);
        snprintf(value, sizeof(value), "d/store/%d", crash_at);
        write_file(entry, HF_LITERAL("entry"));
        write_file(value, HF_LITERAL("value"));

        crashed = crashes_starting_over(&config, crash_at);
        struct hf_data_dir dir = visit(&config);
        assert_int_not_equal(dir.incarnation, incarnation);
        assert_true(dir.is_refilling);
        assert_false(exists(entry) || exists(value) || exists("d/set-aside-partial"));
        snprintf(entry, sizeof(entry), "d/set-aside/log/%d", crash_at);
        snprintf(value, sizeof(value), "d/set-aside/store/%d", crash_at);
        assert_true(exists(entry) && exists(value) && exists("d/set-aside/identity"));
        incarnation = dir.incarnation;
        end_refill();
    }
    assert_true(crash_at > 15);
}

static void an_unfinished_refill_does_not_push_out_the_last_whole_files(void **state)
{
    (void)state;
    struct hf_config config = accepted(IN_GROUP);
    visit(&config);
    write_file("d/store/whole", HF_LITERAL(""));
    start_over(&config, 0);
    write_file("d/store/first", HF_LITERAL(""));
    start_over(&config, 0);
    write_file("d/store/second", HF_LITERAL(""));
    start_over(&config, 0);
    assert_true(exists("d/set-aside/store/whole") && exists("d/set-aside/reason"));
    assert_true(exists("d/set-aside-partial/store/second"));
    assert_false(exists("d/set-aside-partial/store/first"));

    end_refill();
    start_over(&config, 0);
    assert_false(exists("d/set-aside/store/whole") || exists("d/set-aside-partial"));
}

static void only_this_members_own_files_are_moved(void **state)
{
    (void)state;
    struct hf_config config = accepted(IN_GROUP);
    struct hf_config other = accepted(FLAGS("--data=d", "--id=b", "--members", TRIO));
    struct hf_config lone = accepted(FLAGS("--data=d"));
    struct hf_data_dir dir;
    struct hf_error err;
    visit(&config);
    write_file("d/identity", HF_LITERAL("damaged"));
    assert_int_equal(hf_data_dir_open(&other, &dir, &err), HF_CORRUPT);
    assert_int_equal(hf_data_dir_open(&lone, &dir, &err), HF_CORRUPT);
    assert_int_equal(rename("d/log/identity", "copy"), 0);
    assert_int_equal(hf_data_dir_open(&config, &dir, &err), HF_CORRUPT);
    assert_false(exists("d/set-aside") || exists("d/refilling"));

    assert_int_equal(rename("copy", "d/log/identity"), 0);
    assert_true(visit(&config).is_refilling);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(a_crash_at_any_step_is_finished_by_the_next_start),
        test_in_scratch(an_unfinished_refill_does_not_push_out_the_last_whole_files),
        test_in_scratch(only_this_members_own_files_are_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
