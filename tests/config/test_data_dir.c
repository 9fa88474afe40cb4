#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "base/bytes.h"
#include "base/file.h"
#include "flags.h"
#include "server/config/data_dir.h"

#define IN_GROUP FLAGS("--data=d", "--members", TRIO, "--repair=manual")
#define EXPOSED "--listen=0.0.0.0:1", "--secret-file=secret", "--no-client-auth"
#define REFILL "empty the directory, and the member refills from the group"

#define assert_open_fails(flags, status, cause, remedy)                                            \
    do {                                                                                           \
        struct hf_config config_ = accepted(flags);                                                \
        struct hf_data_dir dir_;                                                                   \
        struct hf_error err_;                                                                      \
        assert_int_equal(hf_data_dir_open(&config_, &dir_, &err_), (status));                      \
        assert_contains(err_.message, (cause));                                                    \
        assert_contains(err_.message, (remedy));                                                   \
    } while (0)

static struct hf_data_dir opened(char **flags)
{
    struct hf_config config = accepted(flags);
    struct hf_data_dir dir;
    struct hf_error err;
    if (hf_data_dir_open(&config, &dir, &err) != HF_OK)
        fail_msg("refused: %s", err.message);
    return dir;
}

/* Opens the directory, closes it, and returns its incarnation. */
static uint64_t visit(char **flags)
{
    struct hf_data_dir dir = opened(flags);
    hf_data_dir_close(&dir);
    assert_int_not_equal(dir.incarnation, 0);
    return dir.incarnation;
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static void make_directory(const char *path)
{
    assert_int_equal(mkdir(path, 0700), 0);
}

static struct hf_buffer load_identity(void)
{
    struct hf_buffer bytes = {0};
    assert_int_equal(hf_file_load(AT_FDCWD, "d/identity", HF_KIB, &bytes, NULL), HF_OK);
    return bytes;
}

static void write_identity_with_checksum(struct hf_slice body)
{
    struct hf_buffer bytes = {0};
    hf_buffer_append(&bytes, body);
    hf_put_u64(&bytes, XXH3_64bits(body.data, body.size));
    write_file("d/identity", hf_buffer_view(&bytes));
    write_file("d/log/identity", hf_buffer_view(&bytes));
    hf_buffer_free(&bytes);
}

static void a_missing_directory_is_made_with_its_parents(void **state)
{
    (void)state;
    struct hf_data_dir dir = opened(FLAGS("--data", "./x//y/z/"));
    assert_true(exists("x/y/z/identity") && exists("x/y/z/log/") && exists("x/y/z/store/"));
    assert_true(exists(dir.log_path) && exists(dir.store_path));
    assert_string_equal(strrchr(dir.log_path, '/'), "/log");
    assert_string_equal(strrchr(dir.store_path, '/'), "/store");
    hf_data_dir_close(&dir);
}

static void the_incarnation_lasts_as_long_as_the_directory(void **state)
{
    (void)state;
    uint64_t first = visit(IN_GROUP);
    write_file("d/notes.txt", HF_LITERAL("an operator's"));
    assert_int_equal(visit(IN_GROUP), first);
    assert_int_equal(rename("d", "moved"), 0);
    assert_int_not_equal(visit(IN_GROUP), first);
    assert_int_equal(visit(FLAGS("--data=moved", "--members", TRIO)), first);
}

static void a_directory_in_use_is_refused_under_any_name(void **state)
{
    (void)state;
    struct hf_data_dir dir = opened(IN_GROUP);
    assert_int_equal(symlink("d", "link"), 0);
    assert_open_fails(IN_GROUP, HF_UNAVAILABLE, "another holdfast-server uses it", "stop that one");
    assert_open_fails(FLAGS("--data=link"), HF_UNAVAILABLE, "'link': it is locked",
                      "another --data");
    hf_data_dir_close(&dir);
    assert_int_equal(visit(IN_GROUP), dir.incarnation);
}

static void another_members_or_groups_directory_is_refused(void **state)
{
    (void)state;
    uint64_t incarnation = visit(IN_GROUP);
    assert_open_fails(FLAGS("--data=d", "--id=b"), HF_INVALID, "member a, not b", "correct --id");
    assert_open_fails(FLAGS("--data=d", "--group=shop"), HF_INVALID, "group holdfast, not shop",
                      "correct --group");
    assert_int_equal(visit(IN_GROUP), incarnation);
}

static void another_programs_directory_is_left_untouched(void **state)
{
    (void)state;
    make_directory("d");
    write_file("d/dump.rdb", HF_LITERAL("REDIS"));
    assert_open_fails(IN_GROUP, HF_INVALID, "'dump.rdb', which is not holdfast's", "new or empty");
    assert_false(exists("d/identity") || exists("d/log") || exists("d/store"));

    write_file("d/identity", HF_LITERAL("somebody's key"));
    assert_open_fails(IN_GROUP, HF_INVALID, "'identity', which is not holdfast's", "new or empty");
}

static void a_new_volume_or_an_interrupted_first_start_is_accepted(void **state)
{
    (void)state;
    make_directory("d");
    make_directory("d/lost+found");
    make_directory("d/log");
    make_directory("d/log/lost+found");
    write_file("d/log/identity.new", HF_LITERAL("holdf"));
    visit(IN_GROUP);

    assert_int_equal(rename("d/identity", "d/identity.new"), 0);
    uint64_t incarnation = visit(IN_GROUP);
    assert_int_equal(visit(IN_GROUP), incarnation);
    assert_false(exists("d/identity.new"));
}

static void an_identity_without_its_log_or_store_is_refused(void **state)
{
    (void)state;
    visit(IN_GROUP);
    assert_int_equal(rename("d/log", "log"), 0);
    assert_open_fails(IN_GROUP, HF_CORRUPT, "'log' directory is missing", REFILL);
    assert_false(exists("d/log"));
    assert_open_fails(FLAGS("--data=d"), HF_CORRUPT, "'log' directory is missing", "with no data");

    assert_int_equal(symlink("../log", "d/log"), 0);
    visit(IN_GROUP);
    assert_int_equal(rename("d/store", "store"), 0);
    assert_open_fails(IN_GROUP, HF_CORRUPT, "'store' directory is missing", REFILL);
}

static void an_emptied_or_exchanged_log_is_refused(void **state)
{
    (void)state;
    visit(IN_GROUP);
    assert_int_equal(rename("d/log", "log"), 0);
    make_directory("d/log");
    assert_open_fails(IN_GROUP, HF_CORRUPT, "'log' directory was emptied", REFILL);

    visit(FLAGS("--data=other", "--members", TRIO));
    assert_int_equal(rename("other/log", "d/log"), 0);
    assert_open_fails(IN_GROUP, HF_CORRUPT, "replaced", REFILL);
}

static void data_without_an_identity_is_refused(void **state)
{
    (void)state;
    visit(IN_GROUP);
    assert_int_equal(unlink("d/identity"), 0);
    const char *files[] = {"d/log/segment", "d/store/data.mdb"};
    for (size_t i = 0; i < HF_COUNT_OF(files); i++) {
        write_file(files[i], HF_LITERAL("data"));
        assert_open_fails(IN_GROUP, HF_CORRUPT, "data but no 'identity'", REFILL);
        assert_open_fails(FLAGS("--data=d", "--init"), HF_CORRUPT, "data but no", "whole copy");
        assert_int_equal(unlink(files[i]), 0);
    }
}

static void any_damage_to_the_identity_is_noticed(void **state)
{
    (void)state;
    visit(IN_GROUP);
    struct hf_buffer bytes = load_identity();
    for (size_t at = 0; at < hf_buffer_size(&bytes); at++) {
        write_file("d/identity", hf_slice_of(hf_buffer_data(&bytes), at));
        assert_open_fails(IN_GROUP, HF_CORRUPT, "'identity' file is damaged", REFILL);
        hf_buffer_data(&bytes)[at] ^= 2;
        write_file("d/identity", hf_buffer_view(&bytes));
        assert_open_fails(IN_GROUP, HF_CORRUPT, "'identity' file is damaged", REFILL);
        hf_buffer_data(&bytes)[at] ^= 2;
    }
    hf_buffer_free(&bytes);
}

static void the_documented_format_is_read_and_a_newer_one_refused(void **state)
{
    (void)state;
    visit(IN_GROUP);
    write_identity_with_checksum(HF_LITERAL("holdfast\1\0\0\0"
                                            "\7\1\0\0\0\0\0\0"
                                            "\1\0\0\0b"
                                            "\4\0\0\0shop"));
    assert_int_equal(visit(FLAGS("--data=d", "--id=b", "--group=shop")), 0x107);
    write_identity_with_checksum(HF_LITERAL("holdfast\1\0\0\0\7\1"));
    assert_open_fails(IN_GROUP, HF_CORRUPT, "damaged", REFILL);
    write_identity_with_checksum(HF_LITERAL("holdfast\2\0\0\0laid out differently"));
    assert_open_fails(IN_GROUP, HF_INCOMPATIBLE, "newer", "run the release that wrote it");
}

static void a_lone_member_beyond_loopback_starts_only_after_init(void **state)
{
    (void)state;
    write_file("secret", HF_LITERAL(SECRET));
    assert_open_fails(FLAGS("--data=x/d", EXPOSED), HF_INVALID, "not initialised", "with --init");
    assert_false(exists("x"));
    make_directory("d");
    assert_open_fails(FLAGS("--data=d", EXPOSED), HF_INVALID, "not initialised", "is mounted");
    assert_false(exists("d/log"));

    uint64_t incarnation = visit(FLAGS("--data=d", EXPOSED, "--init"));
    assert_open_fails(FLAGS("--data=d", EXPOSED, "--init"), HF_INVALID, "already initialised",
                      "without --init");
    assert_int_equal(visit(FLAGS("--data=d", EXPOSED)), incarnation);
}

static void a_member_of_a_group_needs_no_init(void **state)
{
    (void)state;
    write_file("secret", HF_LITERAL(SECRET));
    visit(FLAGS("--data=d", EXPOSED, "--id=b", "--members", TRIO));
    assert_true(exists("d/identity"));
}

static void a_path_that_cannot_be_a_directory_is_refused(void **state)
{
    (void)state;
    write_file("file", HF_LITERAL(""));
    assert_open_fails(FLAGS("--data=file"), HF_IO, "Not a directory", "give --data a directory");
    assert_open_fails(FLAGS("--data=file/x/y"), HF_IO, "Not a directory",
                      "give --data a directory");
    char name[2000];
    snprintf(name, sizeof(name), "%01900d", 0);
    assert_open_fails(FLAGS("--data", name), HF_IO, "name too long", "give --data a directory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(a_missing_directory_is_made_with_its_parents),
        test_in_scratch(the_incarnation_lasts_as_long_as_the_directory),
        test_in_scratch(a_directory_in_use_is_refused_under_any_name),
        test_in_scratch(another_members_or_groups_directory_is_refused),
        test_in_scratch(another_programs_directory_is_left_untouched),
        test_in_scratch(a_new_volume_or_an_interrupted_first_start_is_accepted),
        test_in_scratch(an_identity_without_its_log_or_store_is_refused),
        test_in_scratch(an_emptied_or_exchanged_log_is_refused),
        test_in_scratch(data_without_an_identity_is_refused),
        test_in_scratch(any_damage_to_the_identity_is_noticed),
        test_in_scratch(the_documented_format_is_read_and_a_newer_one_refused),
        test_in_scratch(a_lone_member_beyond_loopback_starts_only_after_init),
        test_in_scratch(a_member_of_a_group_needs_no_init),
        test_in_scratch(a_path_that_cannot_be_a_directory_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
