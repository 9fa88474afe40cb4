/* Judges passwords, without ever computing a slow hash itself.
 *
 * A password that has matched once is known from then on by a digest, under a key that only this
 * process has. For any other the doorman prepares a *trial*, which its owner runs on another
 * thread; the login is then judged again. There is one trial at a time, so logins take one core at
 * most.
 *
 * Threads: the event loop's, but for hf_trial_run(). */
#pragma once

#include "base/secret.h"
#include "server/commands/users/accounts.h"

struct hf_doorman;
struct hf_trial;

/* It borrows both. `client_password` is that of "default", and may be empty. */
struct hf_doorman *hf_doorman_create(const struct hf_accounts *accounts,
                                     const struct hf_secret *client_password);
void hf_doorman_free(struct hf_doorman *doorman); /* No trial may be running. */

struct hf_login_attempt {
    struct hf_slice user; /* Empty for "default". */
    struct hf_slice password;
    struct hf_slice host; /* Where it comes from. */
    uint64_t now_us;
};

enum hf_judgement {
    HF_LOGIN_RIGHT,
    HF_LOGIN_WRONG,
    HF_LOGIN_THROTTLED, /* The password was not looked at. */
    HF_LOGIN_UNTRIED,   /* Ask again once a trial has been concluded. */
};

/* Sets *principal for a user whose password is right, and leaves it for "default". */
enum hf_judgement hf_doorman_judge(struct hf_doorman *doorman,
                                   const struct hf_login_attempt *attempt, uint64_t *principal);

/* The trial that is due, or NULL. The caller runs it, and then concludes it. */
struct hf_trial *hf_doorman_take_trial(struct hf_doorman *doorman);
void hf_trial_run(struct hf_trial *trial);
void hf_doorman_conclude_trial(struct hf_doorman *doorman);
