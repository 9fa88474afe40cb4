/* The doorman, on a driven clock. */
#include <stdio.h>

#include "server/commands/users/throttle.h"
#include "support.h"

/* From Python's hashlib.scrypt(). */
#define HASH_OF_SESAME                                                                             \
    "scrypt:14:000102030405060708090a0b0c0d0e0f:"                                                  \
    "170b2faed392c06a2edc8e8cee13aa64f2fa88a0aa06170bf8e36dfadd90202b"

static void change(struct fixture *fixture, const char *command)
{
    become_admin(fixture);
    expect(fixture, command, "+OK");
    expect(fixture, "PING", "+PONG");
}

static enum hf_judgement judge(struct fixture *fixture, const char *host, const char *user,
                               const char *password)
{
    struct hf_login_attempt attempt = {hf_slice_of_text(user), hf_slice_of_text(password),
                                       hf_slice_of_text(host), fixture->now_ms * 1000};
    return hf_doorman_judge(fixture->host.doorman, &attempt, &fixture->login.principal);
}

static void hold_trial(struct fixture *fixture)
{
    struct hf_trial *trial = hf_doorman_take_trial(fixture->host.doorman);
    assert_non_null(trial);
    hf_trial_run(trial);
    hf_doorman_conclude_trial(fixture->host.doorman);
}

static void a_password_is_hashed_once_for_all_who_wait(void **state)
{
    struct fixture *fixture = *state;
    change(fixture, "USER.ADD php " HASH_OF_SESAME);
    for (int i = 0; i < 10 * HF_GUESS_BURST; i++)
        assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_UNTRIED);
    hold_trial(fixture);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_RIGHT);

    change(fixture, "USER.SET php ROLES read");
    expect(fixture, "AUTH php sesame", "+OK");
    expect(fixture, "ACL WHOAMI", "'php'");
    assert_null(hf_doorman_take_trial(fixture->host.doorman));

    change(fixture, "USER.PASSWD php " SOME_HASH);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_UNTRIED);
    hold_trial(fixture);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_WRONG);
}

static void an_outdated_password_locks_nobody_out_and_may_become_right(void **state)
{
    struct fixture *fixture = *state;
    change(fixture, "USER.ADD php " SOME_HASH);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_UNTRIED);
    hold_trial(fixture);
    for (int i = 0; i < 10 * HF_GUESS_BURST; i++)
        assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_WRONG);
    assert_null(hf_doorman_take_trial(fixture->host.doorman));

    change(fixture, "USER.PASSWD php " HASH_OF_SESAME " KEEPOLD");
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_UNTRIED);
    hold_trial(fixture);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_RIGHT);
}

static void guesses_that_wait_together_each_count_once(void **state)
{
    struct fixture *fixture = *state;
    const char *const passwords[] = {"1", "2", "3", "4", "5", "6", "sesame"};
    change(fixture, "USER.ADD php " HASH_OF_SESAME);
    for (size_t tried = 0; tried < HF_COUNT_OF(passwords); tried++) {
        for (size_t i = 0; i < HF_COUNT_OF(passwords); i++)
            assert_int_equal(judge(fixture, "web", "php", passwords[i]),
                             i < tried ? HF_LOGIN_WRONG : HF_LOGIN_UNTRIED);
        hold_trial(fixture);
    }
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_RIGHT);
}

static int count_guesses(struct fixture *fixture, const char *user)
{
    for (int count = 0; count < 10 * HF_GUESS_BURST; count++) {
        char guess[40];
        snprintf(guess, sizeof(guess), "%d at %d", count, (int)fixture->now_ms);
        if (judge(fixture, "other", user, guess) == HF_LOGIN_THROTTLED)
            return count;
    }
    return -1;
}

static void guesses_are_throttled_for_one_address_and_user(void **state)
{
    struct fixture *fixture = *state;
    fixture->password = (struct hf_secret){4, "open"};
    change(fixture, "USER.ADD php " HASH_OF_SESAME);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_UNTRIED);
    hold_trial(fixture);

    /* Whether or not anybody waits for their trials. */
    assert_int_equal(count_guesses(fixture, "php"), HF_GUESS_BURST);
    assert_int_equal(judge(fixture, "other", "php", "sesame"), HF_LOGIN_THROTTLED);
    assert_int_equal(judge(fixture, "web", "php", "sesame"), HF_LOGIN_RIGHT);
    assert_int_equal(judge(fixture, "other", "", "open"), HF_LOGIN_RIGHT);
    assert_int_equal(count_guesses(fixture, ""), HF_GUESS_BURST);
    assert_int_equal(count_guesses(fixture, "nobody"), HF_GUESS_BURST);
    assert_int_equal(count_guesses(fixture, "somebody"), 0);

    pass_time(fixture, 3000);
    assert_int_equal(judge(fixture, "other", "php", "sesame"), HF_LOGIN_RIGHT);
    assert_int_equal(count_guesses(fixture, "php"), 3);
}

static void hashes_are_salted_and_their_cost_is_bounded(void **state)
{
    (void)state;
    struct hf_password_hash one = hf_password_hash(HF_LITERAL("sesame"));
    struct hf_password_hash other = hf_password_hash(HF_LITERAL("sesame"));
    assert_memory_not_equal(one.key, other.key, sizeof(one.key));
    for (one.cost = 0; one.cost < 200; one.cost++) {
        bool parses =
            hf_password_hash_parse(hf_slice_of_text(hf_password_hash_format(&one).text), &other);
        assert_int_equal(parses, one.cost >= 14 && one.cost <= 17);
        if (parses)
            assert_memory_equal(&one, &other, sizeof(one));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_password_is_hashed_once_for_all_who_wait),
        FIXTURE_TEST(an_outdated_password_locks_nobody_out_and_may_become_right),
        FIXTURE_TEST(guesses_that_wait_together_each_count_once),
        FIXTURE_TEST(guesses_are_throttled_for_one_address_and_user),
        cmocka_unit_test(hashes_are_salted_and_their_cost_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
