/* Command lines for the tests of this folder. */
#pragma once

#include "server/config/config.h"
#include "tests/support/in_scratch.h"

#define FLAGS(...) ((char *[]){"holdfast-server", __VA_ARGS__, NULL})

#define TRIO "a=127.0.0.1:7001,b=127.0.0.1:7002,c=127.0.0.1:7003"
#define SECRET "0123456789abcdef"

#define assert_refused(flags, cause, remedy)                                                       \
    do {                                                                                           \
        struct hf_config config_;                                                                  \
        struct hf_error err_;                                                                      \
        assert_int_equal(parse_flags((flags), &config_, &err_), HF_INVALID);                       \
        assert_contains(err_.message, (cause));                                                    \
        assert_contains(err_.message, (remedy));                                                   \
    } while (0)

static inline enum hf_status parse_flags(char **flags, struct hf_config *config,
                                         struct hf_error *err)
{
    int count = 0;
    while (flags[count] != NULL)
        count++;
    return hf_config_parse(count, flags, config, err);
}

static inline struct hf_config accepted(char **flags)
{
    struct hf_config config;
    struct hf_error err;
    if (parse_flags(flags, &config, &err) != HF_OK)
        fail_msg("refused: %s", err.message);
    return config;
}
