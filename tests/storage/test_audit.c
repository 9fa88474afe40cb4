/* Verifying a whole store, and digesting it at a marker. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "files.h"
#include "server/storage/audit.h"
#include "server/storage/digest.h"

enum {
    KEY_COUNT = 600,
    PAGE_SIZE = 4096
};

/* Several levels of keys, values that span blocks, garbage, and free pages. */
static void prepare(struct rig *rig)
{
    for (uint64_t seed = 1; seed <= 3; seed++) {
        rig_fill(rig, 0, KEY_COUNT, 40, seed);
        rig_fill(rig, KEY_COUNT, 1, 70000, seed);
        rig_checkpoint(rig);
    }
}

static enum hf_status audit_whole(struct rig *rig)
{
    struct hf_audit_findings findings;
    return hf_audit_whole(rig->path, &findings, &rig->err);
}

static int open_data(const struct rig *rig, struct hf_buffer *contents)
{
    char path[512];
    snprintf(path, sizeof(path), "%s/data.mdb", rig->path);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_ok(hf_file_read_at(fd, path, 0, files_data_size(rig), contents, NULL));
    return fd;
}

/* Half of them fall where LMDB keeps its own structure: at either end of a page. */
static size_t draw_offset(uint64_t *random, size_t size)
{
    size_t page = hf_prng_between(random, 0, size / PAGE_SIZE - 1) * PAGE_SIZE;
    switch (hf_prng_between(random, 0, 3)) {
    case 0: return page + hf_prng_between(random, 0, 19);
    case 1: return page + PAGE_SIZE - hf_prng_between(random, 1, 64);
    case 2: return hf_prng_between(random, 0, 1) * PAGE_SIZE + hf_prng_between(random, 0, 151);
    default: return hf_prng_between(random, 0, size - 1);
    }
}

static void a_flipped_bit_is_found_or_does_no_harm(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    rig_close(rig);
    assert_ok(audit_whole(rig));
    struct hf_buffer contents = {0};
    int fd = open_data(rig, &contents);
    uint64_t random = 8;
    size_t found_count = 0;
    for (int trial = 0; trial < 300; trial++) {
        size_t offset = draw_offset(&random, hf_buffer_size(&contents));
        const char *byte = hf_buffer_data(&contents) + offset;
        char flipped = (char)(*byte ^ 1 << hf_prng_between(&random, 0, 7));
        assert_int_equal(pwrite(fd, &flipped, 1, (off_t)offset), 1);
        enum hf_status status = audit_whole(rig);
        if (status == HF_OK) {
            assert_ok(rig_try_open(rig));
            rig_expect_filled(rig, 0, KEY_COUNT, 40, 3);
            rig_expect_filled(rig, KEY_COUNT, 1, 70000, 3);
            rig_close(rig);
        } else {
            assert_int_equal(status, HF_CORRUPT);
            found_count++;
        }
        assert_int_equal(pwrite(fd, byte, 1, (off_t)offset), 1);
    }
    assert_true(found_count > 50);
    hf_buffer_free(&contents);
    close(fd);
}

static void a_file_that_lacks_one_byte_of_data_is_refused_at_open(void **state)
{
    struct rig *rig = *state;
    rig_fill(rig, 0, KEY_COUNT, 4000, 1);
    rig_checkpoint(rig);
    rig_close(rig);
    files_resize(rig, "data.mdb", files_data_size(rig) - 1);
    assert_int_equal(rig_try_open(rig), HF_CORRUPT);
    assert_contains(rig->err.message, "it is truncated");
}

static enum hf_status audit_slice(struct rig *rig, struct hf_audit *audit)
{
    uint64_t size = 1;
    return hf_audit_continue(audit, hf_store_lend_disk(rig->store), rig->path, &size, &rig->err);
}

static void slices_find_nothing_in_a_store_that_churns_and_then_a_cold_value(void **state)
{
    struct rig *rig = *state;
    prepare(rig);
    struct hf_audit audit = {0};
    for (uint64_t slice = 0; audit.stage != HF_AUDIT_DONE; slice++) {
        if (slice % 100 == 0 || (audit.stage == HF_AUDIT_VALUES && slice % 4 == 0)) {
            rig_fill(rig, 0, KEY_COUNT, 100, slice);
            rig_checkpoint(rig);
        }
        assert_ok(audit_slice(rig, &audit));
    }

    rig_put(rig, "cold", "a cold value", 0);
    rig_checkpoint(rig);
    files_flip_bit(rig, "a cold value", 3);
    enum hf_status status = HF_OK;
    for (audit = (struct hf_audit){0}; status == HF_OK && audit.stage != HF_AUDIT_DONE;)
        status = audit_slice(rig, &audit);
    assert_int_equal(status, HF_CORRUPT);
    assert_contains(rig->err.message, "a value fails its checksum");
}

static void mark(struct rig *rig)
{
    rig_append(rig, HF_LITERAL(""), HF_LITERAL(""));
    hf_store_mark(rig->store);
}

static struct hf_store_digest await_digest(struct rig *rig)
{
    rig->settled_index = rig->last_index;
    for (rig_poll(rig); hf_store_digest(rig->store)->state == HF_DIGEST_PENDING; rig_poll(rig))
        rig_await_wake(rig);
    assert_int_equal(hf_store_digest(rig->store)->state, HF_DIGEST_DONE);
    return *hf_store_digest(rig->store);
}

/* With `is_busy`, the marker finds a layer frozen, and more is written after it. */
static uint64_t digest_after(const char *value, uint64_t deadline_ms, bool is_busy)
{
    struct rig *rig = rig_create(HF_GIB);
    rig_put(rig, "early", "frozen", 0);
    if (is_busy)
        rig_poll_when_quiet(rig);
    rig_put(rig, "key", value, deadline_ms);
    mark(rig);
    if (is_busy) {
        rig_expect(rig, "key", value);
        rig_put(rig, "key", "later", 0);
        rig_expect(rig, "early", "frozen");
    }
    struct hf_store_digest digest = await_digest(rig);
    assert_int_equal(digest.key_count, 2);
    rig_destroy(rig);
    return digest.sum;
}

static void a_digest_depends_on_the_data_at_the_marker_and_nothing_else(void **state)
{
    (void)state;
    uint64_t sum = digest_after("teal", 0, false);
    assert_int_equal(digest_after("teal", 0, true), sum);
    assert_int_not_equal(digest_after("teak", 0, false), sum);
    assert_int_not_equal(digest_after("teal", UINT64_C(1) << 50, false), sum);
}

static void a_marker_can_be_rolled_back_and_one_too_many_fails(void **state)
{
    struct rig *rig = *state;
    rig_put(rig, "key", "first", 0);
    rig_poll_when_quiet(rig);
    rig_put(rig, "key", "second", 0);
    mark(rig);
    mark(rig);
    assert_int_equal(hf_store_digest(rig->store)->state, HF_DIGEST_FAILED);
    rig_roll_back(rig, 2);
    rig_expect(rig, "key", "second");
    mark(rig);
    rig_put(rig, "key", "third", 0);
    rig_roll_back(rig, 1);
    rig_expect(rig, "key", "first");
    mark(rig);
    assert_int_equal(await_digest(rig).key_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_flipped_bit_is_found_or_does_no_harm),
        RIG_TEST(a_file_that_lacks_one_byte_of_data_is_refused_at_open),
        RIG_TEST(slices_find_nothing_in_a_store_that_churns_and_then_a_cold_value),
        cmocka_unit_test(a_digest_depends_on_the_data_at_the_marker_and_nothing_else),
        RIG_TEST(a_marker_can_be_rolled_back_and_one_too_many_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
