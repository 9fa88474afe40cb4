#include <inttypes.h>
#include <stdio.h>

#include "base/address.h"
#include "base/parse.h"
#include "base/random.h"
#include "tests/support/test.h"

struct quantity {
    const char *text;
    uint64_t value;
};

static void integers_read_back_as_printf_writes_them(void **state)
{
    (void)state;
    const uint64_t edges[] = {0, 1, INT64_MAX, (uint64_t)INT64_MAX + 1, UINT64_MAX};
    uint64_t seed = 1;
    for (size_t i = 0; i < 5000; i++) {
        uint64_t value = i < HF_COUNT_OF(edges) ? edges[i] : hf_prng_next(&seed) >> (i % 64);
        char text[32];
        uint64_t plain = 0;
        snprintf(text, sizeof(text), "%" PRIu64, value);
        assert_true(hf_parse_u64(hf_slice_of_text(text), &plain));
        assert_int_equal(plain, value);

        int64_t with_sign = 0;
        snprintf(text, sizeof(text), "%" PRId64, (int64_t)~value);
        assert_true(hf_parse_i64(hf_slice_of_text(text), &with_sign));
        assert_int_equal(with_sign, ~value);
    }
}

static void only_canonical_integers_in_range_are_read(void **state)
{
    (void)state;
    const char *neither[] = {"",
                             "-",
                             "+1",
                             " 1",
                             "1 ",
                             "01",
                             "-0",
                             "-01",
                             "1.0",
                             "1e3",
                             "--1",
                             "0x10",
                             "18446744073709551616",
                             "-9223372036854775809"};
    uint64_t plain = 7;
    int64_t with_sign = 7;
    for (size_t i = 0; i < HF_COUNT_OF(neither); i++) {
        assert_false(hf_parse_u64(hf_slice_of_text(neither[i]), &plain));
        assert_false(hf_parse_i64(hf_slice_of_text(neither[i]), &with_sign));
    }
    assert_false(hf_parse_u64(HF_LITERAL("-1"), &plain));
    assert_false(hf_parse_i64(HF_LITERAL("9223372036854775808"), &with_sign));
    assert_false(hf_parse_i64((struct hf_slice){0}, &with_sign));
    assert_int_equal(plain, 7);
    assert_int_equal(with_sign, 7);
}

static void sizes_are_read_as_people_type_them(void **state)
{
    (void)state;
    const struct quantity sizes[] = {
        {"0", 0},
        {"512 bytes", 512},
        {"64KiB", 65536},
        {"64k", 65536},
        {"64kB", 64000},
        {" 16 mib\r\n", 16777216},
        {"1.5 GB", 1500000000},
        {"0.1KiB", 102},
        {"2.0", 2},
        {"1TiB", UINT64_C(1) << 40},
        {"0.30000000000000004GB", 300000000},
        {"9223372036854775807", INT64_MAX},
    };
    for (size_t i = 0; i < HF_COUNT_OF(sizes); i++) {
        uint64_t bytes = 1;
        assert_int_equal(hf_parse_size(sizes[i].text, &bytes, NULL), HF_OK);
        assert_int_equal(bytes, sizes[i].value);
    }
}

static void unclear_sizes_are_refused_with_an_example(void **state)
{
    (void)state;
    const char *wrong[] = {"",         "MiB",        "-1",          "1,5GB",
                           "1 000",    "1.5",        "1GB1MB",      "1 ZB",
                           "0.0001KB", "8388608TiB", "16777216TiB", "9223372036854775808"};
    for (size_t i = 0; i < HF_COUNT_OF(wrong); i++) {
        uint64_t bytes;
        struct hf_error err;
        assert_int_equal(hf_parse_size(wrong[i], &bytes, &err), HF_INVALID);
        assert_contains(err.message, "like 64MiB");
    }
}

static void durations_are_read_as_people_type_them(void **state)
{
    (void)state;
    const struct quantity durations[] = {
        {"0", 0},
        {"250ms", 250},
        {"30S", 30000},
        {"1.5h", 5400000},
        {"30 Minutes", 1800000},
        {"1h30m", 5400000},
        {" 1d 1ms ", 86400001},
        {"0.001s", 1},
        {"2 weeks", 1209600000},
        {"0.33333333333333333333s", 333},
    };
    for (size_t i = 0; i < HF_COUNT_OF(durations); i++) {
        uint64_t ms = 7;
        assert_int_equal(hf_parse_duration(durations[i].text, &ms, NULL), HF_OK);
        assert_int_equal(ms, durations[i].value);
    }
}

static void unclear_durations_are_refused_with_an_example(void **state)
{
    (void)state;
    const char *wrong[] = {"",
                           "30",
                           "1h30",
                           "-1s",
                           "s",
                           "1:30",
                           "1,5s",
                           "1.5ms",
                           "0.0001s",
                           "1 month",
                           "9223372036854775807ms 1ms"};
    for (size_t i = 0; i < HF_COUNT_OF(wrong); i++) {
        uint64_t ms;
        struct hf_error err;
        assert_int_equal(hf_parse_duration(wrong[i], &ms, &err), HF_INVALID);
        assert_contains(err.message, "like 250ms");
    }
}

static void rates_are_read_as_people_type_them(void **state)
{
    (void)state;
    const struct {
        const char *text;
        uint64_t amount, window_ms;
    } rates[] = {
        {"10/s", 10, 1000},
        {"10/sec", 10, 1000},
        {"20/hour", 20, 3600000},
        {" 20 Per Hour\r\n", 20, 3600000},
        {"100/5m", 100, 300000},
        {"100 / 1h30m", 100, 5400000},
        {"1GB/d", 1000000000, 86400000},
        {"1.5 gib/day", 1610612736, 86400000},
        {"512b/250ms", 512, 250},
        {"9223372036854775807/36500d", INT64_MAX, HF_WINDOW_LIMIT_MS},
    };
    for (size_t i = 0; i < HF_COUNT_OF(rates); i++) {
        uint64_t amount = 0;
        uint64_t window_ms = 0;
        assert_int_equal(hf_parse_rate(hf_slice_of_text(rates[i].text), &amount, &window_ms, NULL),
                         HF_OK);
        assert_int_equal(amount, rates[i].amount);
        assert_int_equal(window_ms, rates[i].window_ms);
    }
}

static void unclear_rates_are_refused_with_the_cause_and_an_example(void **state)
{
    (void)state;
    const struct {
        const char *text, *cause;
    } wrong[] = {
        {"", "not a rate"},        {"10", "not a rate"},
        {"10/", "not a rate"},     {"/s", "not a rate"},
        {"10/60", "not a rate"},   {"10/s/s", "not a rate"},
        {"-1/s", "not a rate"},    {"0.5/s", "not a rate"},
        {"1,000/s", "not a rate"}, {"10/month", "not a rate"},
        {"10k/s", "1024s"},        {"1 M/d", "1024s"},
        {"0/s", "allows nothing"}, {"10/0s", "window"},
        {"1/36501d", "window"},    {"9223372036854775808/s", "not a rate"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(wrong); i++) {
        uint64_t amount;
        uint64_t window_ms;
        struct hf_error err;
        assert_int_equal(hf_parse_rate(hf_slice_of_text(wrong[i].text), &amount, &window_ms, &err),
                         HF_INVALID);
        assert_contains(err.message, wrong[i].cause);
        assert_contains(err.message, "like 10/s");
    }
}

static void an_amount_is_a_count_or_a_size_with_a_clear_unit(void **state)
{
    (void)state;
    const struct quantity amounts[] = {
        {"0", 0}, {"5", 5}, {"7B", 7}, {"25MB", 25000000}, {"1gb", 1000000000}, {"1 GiB", HF_GIB},
    };
    uint64_t amount;
    for (size_t i = 0; i < HF_COUNT_OF(amounts); i++) {
        assert_int_equal(hf_parse_amount(hf_slice_of_text(amounts[i].text), &amount, NULL), HF_OK);
        assert_int_equal(amount, amounts[i].value);
    }
    struct hf_error err;
    assert_int_equal(hf_parse_amount(HF_LITERAL("1.5"), &amount, &err), HF_INVALID);
    assert_contains(err.message, "like 5 or 25MB");
    assert_int_equal(hf_parse_amount(HF_LITERAL("25M"), &amount, &err), HF_INVALID);
    assert_contains(err.message, "like 10000, 10KB or 10KiB");
}

static void an_address_has_one_spelling(void **state)
{
    (void)state;
    const struct {
        const char *typed, *host, *port, *text;
    } cases[] = {
        {" 127.0.0.1:1\r\n", "127.0.0.1", "1", "127.0.0.1:1"},
        {"DB-1.Example:65535", "db-1.example", "65535", "db-1.example:65535"},
        {"[0:0:0:0:0:0:0:1]:7379", "::1", "7379", "[::1]:7379"},
        {"[FE80::1%Eth0]:7379", "fe80::1%Eth0", "7379", "[fe80::1%Eth0]:7379"},
        {"[host%lo]:7379", "host%lo", "7379", "[host%lo]:7379"},
        {"[localhost]:7379", "localhost", "7379", "localhost:7379"},
    };
    for (size_t i = 0; i < HF_COUNT_OF(cases); i++) {
        struct hf_address address;
        assert_int_equal(hf_address_parse(hf_slice_of_text(cases[i].typed), &address, NULL), HF_OK);
        assert_string_equal(address.host, cases[i].host);
        assert_string_equal(address.port, cases[i].port);
        assert_string_equal(address.text, cases[i].text);
    }
}

static void malformed_addresses_are_refused_with_an_example(void **state)
{
    (void)state;
    const char *wrong[] = {
        "",       "7379",     ":7379", "host",    "host:",    "host:0",           "h:65536",
        "h:http", "::1:7379", "[::1]", "[]:7379", "a b:7379", "redis://host:7379"};
    for (size_t i = 0; i < HF_COUNT_OF(wrong); i++) {
        struct hf_address address;
        struct hf_error err;
        assert_int_equal(hf_address_parse(hf_slice_of_text(wrong[i]), &address, &err), HF_INVALID);
        assert_contains(err.message, "write HOST:PORT");
    }
}

static void a_host_may_be_as_long_as_dns_allows(void **state)
{
    (void)state;
    char text[300];
    struct hf_address address;
    snprintf(text, sizeof(text), "%0253d:65535", 1);
    assert_int_equal(hf_address_parse(hf_slice_of_text(text), &address, NULL), HF_OK);
    assert_string_equal(address.text, text);
    snprintf(text, sizeof(text), "%0254d:65535", 1);
    assert_int_equal(hf_address_parse(hf_slice_of_text(text), &address, NULL), HF_INVALID);
}

static bool is_loopback(const char *text)
{
    struct hf_address address;
    struct sockaddr_storage resolved;
    assert_int_equal(hf_address_parse(hf_slice_of_text(text), &address, NULL), HF_OK);
    assert_int_equal(hf_address_resolve(&address, &resolved, NULL), HF_OK);
    return hf_is_loopback(&resolved);
}

static void loopback_is_told_from_everything_else(void **state)
{
    (void)state;
    assert_true(is_loopback("127.0.0.1:1"));
    assert_true(is_loopback("127.200.3.4:1"));
    assert_true(is_loopback("[::1]:1"));
    assert_false(is_loopback("0.0.0.0:1"));
    assert_false(is_loopback("[::]:1"));
    assert_false(is_loopback("192.0.2.127:1"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_read_back_as_printf_writes_them),
        cmocka_unit_test(only_canonical_integers_in_range_are_read),
        cmocka_unit_test(sizes_are_read_as_people_type_them),
        cmocka_unit_test(unclear_sizes_are_refused_with_an_example),
        cmocka_unit_test(durations_are_read_as_people_type_them),
        cmocka_unit_test(unclear_durations_are_refused_with_an_example),
        cmocka_unit_test(rates_are_read_as_people_type_them),
        cmocka_unit_test(unclear_rates_are_refused_with_the_cause_and_an_example),
        cmocka_unit_test(an_amount_is_a_count_or_a_size_with_a_clear_unit),
        cmocka_unit_test(an_address_has_one_spelling),
        cmocka_unit_test(malformed_addresses_are_refused_with_an_example),
        cmocka_unit_test(a_host_may_be_as_long_as_dns_allows),
        cmocka_unit_test(loopback_is_told_from_everything_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
