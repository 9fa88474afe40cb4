#include "base/hex.h"

#include <limits.h>
#include <openssl/crypto.h>

#include "tests/support/test.h"

static void each_byte_is_two_digits_and_nothing_follows(void **state)
{
    (void)state;
    char text[] = ".........";
    assert_ptr_equal(hf_hex_write(text, "\x00\x9a\x0f\xff", 4), text + 8);
    assert_string_equal(text, "009a0fff.");
}

static void every_character_has_the_value_that_openssl_gives_it(void **state)
{
    (void)state;
    for (int code = 0; code <= UCHAR_MAX; code++)
        assert_int_equal(hf_hex_value((char)code), OPENSSL_hexchar2int((unsigned char)code));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_byte_is_two_digits_and_nothing_follows),
        cmocka_unit_test(every_character_has_the_value_that_openssl_gives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
