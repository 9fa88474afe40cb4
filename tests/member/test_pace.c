/* The pace of a full copy, on injected time. */
#include "server/member/pace.h"
#include "tests/support/test.h"

#define PART_SIZE (256 * HF_KIB)

/* How many milliseconds a copy takes, with a pass every so many, and writes until then. */
static uint64_t send_copy(uint64_t size, uint64_t pass_ms, uint64_t writes_until_ms)
{
    struct hf_pace pace = {0};
    uint64_t sent = 0;
    for (uint64_t now_ms = 0;; now_ms += pass_ms) {
        uint64_t last_index = 1 + hf_min(now_ms, writes_until_ms);
        for (; sent < size && hf_pace_allows(&pace, last_index, now_ms * 1000); sent += PART_SIZE)
            hf_pace_spend(&pace, PART_SIZE, size, now_ms * 1000);
        if (sent >= size)
            return now_ms;
    }
}

static void under_writes_a_copy_keeps_to_its_rate(void **state)
{
    (void)state;
    assert_in_range(send_copy(10 * HF_PACE_BYTES_PER_S, 1, UINT32_MAX), 9900, 10100);
    assert_in_range(send_copy(10 * HF_PACE_BYTES_PER_S, 25, UINT32_MAX), 9900, 10100);
    assert_int_equal(send_copy(HF_MIB, 1, UINT32_MAX), 0);
}

static void a_large_copy_is_not_drawn_out_past_a_minute(void **state)
{
    (void)state;
    assert_in_range(send_copy(20 * HF_GIB, 1, UINT32_MAX), 59000, 60000);
}

static void in_a_lull_there_is_no_limit(void **state)
{
    (void)state;
    assert_int_equal(send_copy(20 * HF_GIB, 1, 500), 500 + HF_PACE_LULL_US / 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_writes_a_copy_keeps_to_its_rate),
        cmocka_unit_test(a_large_copy_is_not_drawn_out_past_a_minute),
        cmocka_unit_test(in_a_lull_there_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
