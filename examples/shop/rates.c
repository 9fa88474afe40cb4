#include "rates.h"

#include <stdio.h>

#define KEY_SIZE 128
#define SECOND_MS UINT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)

static struct hf_slice key_of(char key[KEY_SIZE], const char *what, const char *whose)
{
    snprintf(key, KEY_SIZE, "shop:%s:%s", what, whose);
    return hf_text(key);
}

/* HAProxy sets this header, in place of any that the browser sent. */
static const char *address_of(const struct visit *visit)
{
    return web_header(visit->exchange, "X-Forwarded-For");
}

static enum hf_status take(struct visit *visit, const struct hf_rate_limit *limits, size_t count)
{
    struct hf_limit_answer answer;
    enum hf_status status =
        hf_limit_take(visit->store, limits, count, NULL, &answer, &visit->error);
    if (status != HF_OK || answer.allowed)
        return status;
    hf_limit_retry_after(&answer, visit->retry_after);
    return HF_REFUSED;
}

/* A whole office may share an address, so this allows a crowd at once and then a steady flow. */
enum hf_status limit_new_session(struct visit *visit)
{
    char key[KEY_SIZE];
    struct hf_rate_limit limit = {key_of(key, "sessions-from", address_of(visit)), .amount = 10,
                                  .window_ms = SECOND_MS, .smooth = true, .burst = 1000};
    return take(visit, &limit, 1);
}

/* Both or neither: guesses at a name that is already shut do not use up their address's limit. */
enum hf_status limit_login(struct visit *visit, const char *name)
{
    char keys[2][KEY_SIZE];
    struct hf_rate_limit limits[] = {
        {key_of(keys[0], "logins-as", name), .amount = 10, .window_ms = MINUTE_MS},
        {key_of(keys[1], "logins-from", address_of(visit)), .amount = 500, .window_ms = MINUTE_MS},
    };
    return take(visit, limits, 2);
}

enum hf_status limit_checkout(struct visit *visit)
{
    char key[KEY_SIZE];
    struct hf_rate_limit limit = {key_of(key, "checkouts-by", visit_user(visit)), .amount = 20,
                                  .window_ms = HOUR_MS};
    return take(visit, &limit, 1);
}
