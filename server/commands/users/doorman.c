#include "server/commands/users/doorman.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "server/commands/users/throttle.h"

#define WARNING_PAUSE_US UINT64_C(10000000)

struct hf_trial {
    enum {
        TRIAL_NONE,
        TRIAL_DUE,
        TRIAL_TAKEN
    } stage;
    uint64_t source;
    struct hf_proof digest;
    uint64_t revision;
    struct hf_secret password;
    size_t candidate_count;
    struct hf_password candidates[HF_PASSWORDS_AT_ONCE];
    uint64_t matched_id; /* 0 if none did. */
};

struct acquaintance {
    uint64_t password_id;
    struct hf_proof digest;
};

struct hf_doorman {
    const struct hf_accounts *accounts;
    const struct hf_secret *client_password;
    char key[HF_PROOF_SIZE];
    struct hf_throttle *throttle; /* NULL until the first login. */
    uint64_t warn_at_us;
    struct hf_trial trial;
    size_t known_count;
    struct acquaintance known[HF_ACCOUNT_LIMIT * HF_PASSWORDS_AT_ONCE];
};

struct hf_doorman *hf_doorman_create(const struct hf_accounts *accounts,
                                     const struct hf_secret *client_password)
{
    struct hf_doorman *doorman = hf_alloc(sizeof(*doorman));
    doorman->accounts = accounts;
    doorman->client_password = client_password;
    return doorman;
}

void hf_doorman_free(struct hf_doorman *doorman)
{
    hf_throttle_free(doorman->throttle);
    explicit_bzero(doorman, sizeof(*doorman));
    free(doorman);
}

static struct hf_proof digest_of(const struct hf_doorman *doorman, const char *purpose,
                                 struct hf_slice user, struct hf_slice text)
{
    return hf_prove(hf_slice_of(doorman->key, sizeof(doorman->key)), purpose, user, text);
}

static uint64_t shorten(struct hf_proof digest)
{
    return hf_load_u64((const char *)digest.bytes);
}

/* Returns the id of the account's password that has this digest, or 0. */
static uint64_t recognise(const struct hf_doorman *doorman, const struct hf_account *account,
                          const struct hf_proof *digest)
{
    for (size_t i = 0; i < doorman->known_count; i++) {
        const struct acquaintance *known = &doorman->known[i];
        for (size_t j = 0; j < account->password_count; j++) {
            if (known->password_id == account->passwords[j].id &&
                hf_secret_equal(hf_proof_view(&known->digest), hf_proof_view(digest)))
                return known->password_id;
        }
    }
    return 0;
}

static void prepare_trial(struct hf_doorman *doorman, const struct hf_account *account,
                          struct hf_slice password, uint64_t source, struct hf_proof digest)
{
    struct hf_trial *trial = &doorman->trial;
    if (trial->stage != TRIAL_NONE)
        return;
    *trial = (struct hf_trial){.stage = TRIAL_DUE,
                               .source = source,
                               .digest = digest,
                               .revision = doorman->accounts->revision,
                               .password.size = password.size,
                               .candidate_count = account->password_count};
    memcpy(trial->password.bytes, password.data, password.size);
    memcpy(trial->candidates, account->passwords, sizeof(trial->candidates));
}

/* A name that no user has is left out: it may be a password in the wrong place. */
static void warn(struct hf_doorman *doorman, const struct hf_login_attempt *attempt,
                 struct hf_slice name)
{
    if (attempt->now_us < doorman->warn_at_us)
        return;
    doorman->warn_at_us = attempt->now_us + WARNING_PAUSE_US;
    hf_log_warning("refusing logins as %.*s from %.*s for now: too many have failed",
                   (int)name.size, name.data, (int)attempt->host.size, attempt->host.data);
}

enum hf_judgement hf_doorman_judge(struct hf_doorman *doorman,
                                   const struct hf_login_attempt *attempt, uint64_t *principal)
{
    if (doorman->throttle == NULL) {
        doorman->throttle = hf_throttle_create();
        hf_random_bytes(doorman->key, sizeof(doorman->key));
    }
    bool is_default = attempt->user.size == 0;
    const struct hf_account *account = hf_accounts_find(doorman->accounts, attempt->user);
    struct hf_slice name = is_default ? HF_LITERAL("default") : HF_LITERAL("an unknown user");
    if (account != NULL)
        name = account->rights.name;
    uint64_t source = shorten(digest_of(doorman, "source", name, attempt->host));
    struct hf_proof digest = digest_of(doorman, "password", attempt->user, attempt->password);

    struct hf_guess *guess = hf_throttle_recall(doorman->throttle, source, shorten(digest));
    if (guess == NULL && !hf_throttle_allows(doorman->throttle, source, attempt->now_us)) {
        warn(doorman, attempt, name);
        return HF_LOGIN_THROTTLED;
    }
    bool is_possible = attempt->password.size > 0 && attempt->password.size <= HF_SECRET_LIMIT;
    if (is_default && is_possible &&
        hf_secret_equal(attempt->password, hf_secret_view(doorman->client_password)))
        return HF_LOGIN_RIGHT;
    uint64_t password_id = account != NULL ? recognise(doorman, account, &digest) : 0;
    if (password_id != 0) {
        *principal = password_id;
        return HF_LOGIN_RIGHT;
    }

    /* Before any trial: that the answer is not immediate already tells a guesser enough. */
    if (guess == NULL)
        guess = hf_throttle_charge(doorman->throttle, source, shorten(digest), attempt->now_us);
    if (account == NULL || !is_possible || guess->refuted_revision == doorman->accounts->revision)
        return HF_LOGIN_WRONG;
    prepare_trial(doorman, account, attempt->password, source, digest);
    return HF_LOGIN_UNTRIED;
}

struct hf_trial *hf_doorman_take_trial(struct hf_doorman *doorman)
{
    if (doorman->trial.stage != TRIAL_DUE)
        return NULL;
    doorman->trial.stage = TRIAL_TAKEN;
    return &doorman->trial;
}

/* The newer first: the older one is likely to be known by now. */
void hf_trial_run(struct hf_trial *trial)
{
    for (size_t i = trial->candidate_count; i-- > 0 && trial->matched_id == 0;) {
        if (hf_password_matches(&trial->candidates[i].hash, hf_secret_view(&trial->password)))
            trial->matched_id = trial->candidates[i].id;
    }
}

static bool is_in_use(const struct hf_doorman *doorman, uint64_t password_id)
{
    return hf_accounts_rights(doorman->accounts, password_id)->may != 0;
}

/* Only passwords that are in use are kept, and each once, so there is room. */
static void remember(struct hf_doorman *doorman, struct acquaintance newcomer)
{
    size_t count = 0;
    for (size_t i = 0; i < doorman->known_count; i++) {
        uint64_t password_id = doorman->known[i].password_id;
        if (password_id != newcomer.password_id && is_in_use(doorman, password_id))
            doorman->known[count++] = doorman->known[i];
    }
    if (is_in_use(doorman, newcomer.password_id))
        doorman->known[count++] = newcomer;
    doorman->known_count = count;
}

void hf_doorman_conclude_trial(struct hf_doorman *doorman)
{
    struct hf_trial *trial = &doorman->trial;
    struct hf_guess *guess =
        hf_throttle_recall(doorman->throttle, trial->source, shorten(trial->digest));
    if (trial->matched_id != 0)
        remember(doorman, (struct acquaintance){trial->matched_id, trial->digest});
    else if (guess != NULL)
        guess->refuted_revision = trial->revision;
    explicit_bzero(trial, sizeof(*trial));
}
