/* The file of lost writes: its bound, saving twice, damage and newer versions. */
#include <fcntl.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/repair/losses.h"
#include "server/repair/lost_file.h"
#include "server/storage/effects.h"
#include "tests/support/in_scratch.h"

/* Saves entries that each set one key, and returns how many records the file then has. */
static uint64_t save_entries(const struct hf_position *positions, size_t entry_count,
                             size_t value_size)
{
    struct hf_summary summary;
    struct hf_losses losses;
    struct hf_buffer effects = {0};
    char *value = hf_alloc(value_size);
    hf_summary_init(&summary);
    hf_losses_begin(&losses, &summary);
    hf_effect_put(&effects, &(struct hf_effect){.kind = HF_EFFECT_PUT,
                                                .key = HF_LITERAL("key"),
                                                .value = hf_slice_of(value, value_size)});
    for (size_t i = 0; i < entry_count; i++)
        hf_losses_add(&losses, &(struct hf_entry){.position = positions[i]},
                      hf_buffer_view(&effects), true);
    hf_losses_end(&losses);

    int dir_fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    uint64_t count = 0;
    assert_int_equal(hf_lost_file_add(dir_fd, hf_buffer_view(&losses.records), &count, NULL),
                     HF_OK);
    close(dir_fd);
    hf_losses_free(&losses);
    hf_buffer_free(&effects);
    free(value);
    return count;
}

static uint64_t save(uint64_t first_index, uint64_t last_index, size_t value_size)
{
    struct hf_position positions[8];
    size_t count = 0;
    for (uint64_t index = first_index; index <= last_index; index++)
        positions[count++] = (struct hf_position){1, index};
    return save_entries(positions, count, value_size);
}

static struct hf_buffer load(void)
{
    struct hf_buffer file = {0};
    assert_int_equal(hf_file_load(AT_FDCWD, HF_LOST_FILE, HF_LOST_FILE_LIMIT, &file, NULL), HF_OK);
    return file;
}

static void entries_that_are_saved_again_are_held_once(void **state)
{
    (void)state;
    assert_int_equal(save(1, 3, 5), 3);
    assert_int_equal(save(7, 9, 5), 6);
    assert_int_equal(save(7, 9, 5), 6);
}

static void a_later_loss_keeps_an_earlier_one_that_it_surrounds(void **state)
{
    (void)state;
    assert_int_equal(save(4, 6, 5), 3);
    assert_int_equal(save_entries((struct hf_position[]){{1, 4}, {2, 5}, {2, 6}}, 3, 5), 5);
}

static void the_file_is_bounded_and_says_what_did_not_fit(void **state)
{
    (void)state;
    save(1, 1, HF_VALUE_LIMIT);
    assert_int_equal(save(2, 6, HF_VALUE_LIMIT), 4);
    struct hf_buffer file = load();
    struct hf_slice rest = hf_slice_skip(hf_buffer_view(&file), HF_LOST_HEADER_SIZE);
    struct hf_lost_write write;
    for (uint64_t index = 2; index <= 5; index++) {
        assert_true(hf_lost_take(&rest, &write));
        assert_int_equal(write.position.index, index);
    }
    assert_true(hf_slice_starts_with(write.value, HF_LITERAL("2 more changes did not fit")));
    hf_buffer_free(&file);
}

static void a_flipped_bit_is_noticed_and_costs_one_record_at_most(void **state)
{
    (void)state;
    save(1, 3, 5);
    struct hf_buffer file = load();
    for (size_t at = 0; at < hf_buffer_size(&file); at++) {
        hf_buffer_data(&file)[at] ^= 4;
        write_file(HF_LOST_FILE, hf_buffer_view(&file));
        assert_int_equal(hf_lost_file_verify(AT_FDCWD, NULL), HF_CORRUPT);
        struct hf_slice rest = hf_buffer_view(&file);
        size_t count = 0;
        for (struct hf_lost_write write; hf_lost_take(&rest, &write);)
            count++;
        assert_int_equal(count, at < HF_LOST_HEADER_SIZE ? 3 : 2);
        hf_buffer_data(&file)[at] ^= 4;
    }
    assert_int_equal(save(4, 4, 5), 3);
    hf_buffer_free(&file);
}

static void a_newer_version_is_refused_and_left_alone(void **state)
{
    (void)state;
    struct hf_buffer file = {0};
    hf_buffer_append(&file, HF_LITERAL("HFLOSSES\2\0\0\0\0\0\0\0\0\0\0\0"));
    hf_put_u64(&file, XXH3_64bits(hf_buffer_data(&file), hf_buffer_size(&file)));
    write_file(HF_LOST_FILE, hf_buffer_view(&file));
    uint64_t count;
    assert_int_equal(hf_lost_file_add(AT_FDCWD, HF_LITERAL(""), &count, NULL), HF_INCOMPATIBLE);
    assert_int_equal(hf_lost_file_count(AT_FDCWD, &count, NULL), HF_INCOMPATIBLE);
    hf_buffer_free(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_in_scratch(entries_that_are_saved_again_are_held_once),
        test_in_scratch(a_later_loss_keeps_an_earlier_one_that_it_surrounds),
        test_in_scratch(the_file_is_bounded_and_says_what_did_not_fit),
        test_in_scratch(a_flipped_bit_is_noticed_and_costs_one_record_at_most),
        test_in_scratch(a_newer_version_is_refused_and_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
