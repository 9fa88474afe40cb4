#include "base/arena.h"
#include "base/bytes.h"
#include "base/random.h"
#include "base/slabs.h"
#include "tests/support/test.h"

static void buffer_behaves_as_a_queue(void **state)
{
    (void)state;
    /* The nth byte ever kept is (char)n, so two counters are the whole model. */
    uint64_t seed = 1;
    size_t front = 0;
    size_t back = 0;
    struct hf_buffer buffer = {0};
    for (int step = 0; step < 5000; step++) {
        size_t held = back - front;
        size_t size = hf_prng_between(&seed, 0, 700);
        switch (hf_prng_between(&seed, 0, 5)) {
        case 0:
        case 1: {
            char *room = hf_buffer_reserve(&buffer, size + hf_prng_between(&seed, 0, 300));
            for (size_t i = 0; i < size; i++)
                room[i] = (char)back++;
            hf_buffer_commit(&buffer, size);
            break;
        }
        case 2:
        case 3:
            hf_buffer_consume(&buffer, hf_min(size, held));
            front += hf_min(size, held);
            break;
        case 4:
            back -= hf_min(size / 8, held);
            hf_buffer_truncate(&buffer, back - front);
            break;
        default: hf_buffer_shrink(&buffer, size); break;
        }
        assert_int_equal(hf_buffer_size(&buffer), back - front);
        for (size_t i = 0; i < back - front; i++)
            assert_int_equal(hf_buffer_data(&buffer)[i], (char)(front + i));
    }
    hf_buffer_free(&buffer);
}

static void buffer_that_never_empties_does_not_keep_growing(void **state)
{
    (void)state;
    struct hf_buffer buffer = {0};
    memset(hf_buffer_extend(&buffer, 1000), 'x', 1000);
    for (int i = 0; i < 100000; i++) {
        hf_buffer_append(&buffer, HF_LITERAL("0123456789"));
        hf_buffer_consume(&buffer, 10);
    }
    assert_in_range(buffer.capacity, 1000, 4096);
    hf_buffer_free(&buffer);
}

static void buffer_shrinks_only_when_empty_and_large(void **state)
{
    (void)state;
    struct hf_buffer buffer = {0};
    hf_buffer_extend(&buffer, HF_MIB);
    hf_buffer_shrink(&buffer, HF_KIB);
    assert_int_equal(hf_buffer_size(&buffer), HF_MIB);
    hf_buffer_clear(&buffer);
    hf_buffer_shrink(&buffer, 2 * HF_MIB);
    assert_int_equal(buffer.capacity, HF_MIB);
    hf_buffer_shrink(&buffer, HF_KIB);
    assert_int_equal(buffer.capacity, 0);
}

static void printf_appends_text_of_any_length_without_its_nul(void **state)
{
    (void)state;
    struct hf_buffer buffer = {0};
    hf_buffer_printf(&buffer, "%s", "");
    hf_buffer_printf(&buffer, "%d-%s", 42, "x");
    assert_slice_equal(hf_buffer_view(&buffer), HF_LITERAL("42-x"));
    hf_buffer_printf(&buffer, "%5000s", "end");
    assert_slice_equal(hf_slice_skip(hf_buffer_view(&buffer), 5000), HF_LITERAL(" end"));
    for (int spare = -1; spare <= 1; spare++) {
        hf_buffer_clear(&buffer);
        int size = (int)buffer.capacity - spare;
        hf_buffer_printf(&buffer, "%*s", size, "end");
        assert_slice_equal(hf_slice_skip(hf_buffer_view(&buffer), size - 3), HF_LITERAL("end"));
    }
    hf_buffer_free(&buffer);
}

static void arena_pieces_are_aligned_and_never_move_or_overlap(void **state)
{
    (void)state;
    uint64_t seed = 2;
    struct hf_arena arena = {0};
    for (int round = 0; round < 4; round++) {
        struct hf_slice pieces[200];
        for (size_t i = 0; i < HF_COUNT_OF(pieces); i++) {
            size_t size = hf_prng_between(&seed, 0, i % 50 == (size_t)round ? 100 * HF_KIB : 600);
            void *piece = hf_arena_alloc(&arena, size);
            assert_int_equal((uintptr_t)piece % 8, 0);
            pieces[i] = hf_slice_of(memset(piece, (int)i, size), size);
        }
        for (size_t i = 0; i < HF_COUNT_OF(pieces); i++) {
            for (size_t at = 0; at < pieces[i].size; at++)
                assert_int_equal((unsigned char)pieces[i].data[at], i);
        }
        hf_arena_reset(&arena);
        assert_int_equal(arena.used, 0);
    }
    hf_arena_free(&arena);
}

static void fill_arena_with_slabs(struct hf_slabs *slabs)
{
    uint64_t seed = 3;
    struct hf_arena arena = {.slabs = slabs};
    struct hf_slice pieces[40];
    for (size_t i = 0; i < HF_COUNT_OF(pieces); i++) {
        size_t size = i % 10 == 9 ? HF_SLAB_SIZE : hf_prng_between(&seed, 1, HF_SLAB_SIZE / 4);
        pieces[i] = hf_slice_of(memset(hf_arena_alloc(&arena, size), (int)i, size), size);
    }
    for (size_t i = 0; i < HF_COUNT_OF(pieces); i++) {
        assert_int_equal(pieces[i].data[0], i);
        assert_int_equal(pieces[i].data[pieces[i].size - 1], i);
    }
    hf_arena_free(&arena);
}

static void slabs_are_used_again_and_go_back_once_nobody_takes_them(void **state)
{
    (void)state;
    struct hf_slabs slabs;
    hf_slabs_init(&slabs);
    fill_arena_with_slabs(&slabs);
    assert_int_equal(hf_slabs_trim(&slabs), 0);
    size_t count = hf_slabs_trim(&slabs);
    assert_in_range(count, 3, 7);

    for (int round = 0; round < 3; round++) {
        fill_arena_with_slabs(&slabs);
        assert_int_equal(hf_slabs_trim(&slabs), 0);
    }
    assert_int_equal(hf_slabs_trim(&slabs), count);
    hf_slabs_free(&slabs);
}

static void arena_keeps_a_small_block_and_no_large_one(void **state)
{
    (void)state;
    struct hf_arena arena = {0};
    struct hf_slice first = hf_arena_copy(&arena, HF_LITERAL("a\0b"));
    hf_arena_alloc(&arena, 8 * HF_MIB);
    assert_slice_equal(first, HF_LITERAL("a\0b"));
    hf_arena_reset(&arena);
    assert_ptr_equal(hf_arena_alloc(&arena, 1), first.data);
    hf_arena_free(&arena);

    hf_arena_alloc(&arena, 8 * HF_MIB);
    hf_arena_reset(&arena);
    assert_null(arena.newest);
    assert_non_null(hf_arena_copy(&arena, (struct hf_slice){0}).data);
}

#define ENCODED HF_LITERAL("\xfe\x01\x02\x03\xf4\x01\x02\x03\x04\x05\x06\x07\xf8\x02\0\0\0hi")

static void integers_are_little_endian_at_any_alignment(void **state)
{
    (void)state;
    struct hf_buffer out = {0};
    hf_put_u8(&out, 0xfe);
    hf_put_u32(&out, 0xf4030201);
    hf_put_u64(&out, 0xf807060504030201);
    hf_put_sized(&out, HF_LITERAL("hi"));
    assert_slice_equal(hf_buffer_view(&out), ENCODED);
    hf_buffer_free(&out);

    struct hf_reader reader = {.rest = ENCODED};
    assert_int_equal(hf_take_u8(&reader), 0xfe);
    assert_int_equal(hf_take_u32(&reader), 0xf4030201);
    assert_int_equal(hf_take_u64(&reader), 0xf807060504030201);
    assert_slice_equal(hf_take_sized(&reader), HF_LITERAL("hi"));
    assert_false(reader.overrun);
    assert_int_equal(reader.rest.size, 0);
}

static void reader_remembers_an_overrun_wherever_the_bytes_end(void **state)
{
    (void)state;
    for (size_t size = 0; size < ENCODED.size; size++) {
        struct hf_reader reader = {.rest = hf_slice_of(ENCODED.data, size)};
        hf_take_u8(&reader);
        hf_take_u32(&reader);
        hf_take_u64(&reader);
        assert_int_equal(hf_take_sized(&reader).size, 0);
        assert_int_equal(hf_take_u8(&reader), 0);
        hf_take(&reader, 0);
        assert_true(reader.overrun);
    }
}

static void slices_order_as_unsigned_bytes_with_prefixes_first(void **state)
{
    (void)state;
    const struct hf_slice rising[] = {
        {0}, HF_LITERAL("\0"), HF_LITERAL("a"), HF_LITERAL("a\0"), HF_LITERAL("\xff"),
    };
    for (size_t i = 0; i < HF_COUNT_OF(rising); i++) {
        for (size_t j = 0; j < HF_COUNT_OF(rising); j++) {
            assert_int_equal(hf_slice_compare(rising[i], rising[j]) < 0, i < j);
            assert_int_equal(hf_slice_equal(rising[i], rising[j]), i == j);
        }
    }
}

static void prng_stays_within_any_range(void **state)
{
    (void)state;
    uint64_t seed = 3;
    uint64_t seen = 0;
    for (int i = 0; i < 100; i++)
        seen |= UINT64_C(1) << hf_prng_between(&seed, 4, 7);
    assert_int_equal(seen, 0xf0);

    uint64_t twin = seed;
    assert_int_equal(hf_prng_between(&seed, 0, UINT64_MAX), hf_prng_next(&twin));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffer_behaves_as_a_queue),
        cmocka_unit_test(buffer_that_never_empties_does_not_keep_growing),
        cmocka_unit_test(buffer_shrinks_only_when_empty_and_large),
        cmocka_unit_test(printf_appends_text_of_any_length_without_its_nul),
        cmocka_unit_test(arena_pieces_are_aligned_and_never_move_or_overlap),
        cmocka_unit_test(slabs_are_used_again_and_go_back_once_nobody_takes_them),
        cmocka_unit_test(arena_keeps_a_small_block_and_no_large_one),
        cmocka_unit_test(integers_are_little_endian_at_any_alignment),
        cmocka_unit_test(reader_remembers_an_overrun_wherever_the_bytes_end),
        cmocka_unit_test(slices_order_as_unsigned_bytes_with_prefixes_first),
        cmocka_unit_test(prng_stays_within_any_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
