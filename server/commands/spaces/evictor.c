#include "server/commands/spaces/evictor.h"

#include "server/sessions/sessions.h"
#include "server/storage/journal.h"
#include "server/storage/notices.h"

#define FOUND_SIZE_LIMIT (64 * HF_KIB) /* Of the keys from one step of a search. */

enum {
    EVICTION_LIMIT = 8192,
    SEARCH_STEP_LIMIT = 64,
    KEYS_IN_STEP = 256,
    CREDIT_LIMIT = 8 * KEYS_IN_STEP,
    /* So strays are gone by the time that a sixteenth of the pool has been replaced. */
    KEYS_SEARCHED_PER_EVICTION = 16,
};

void hf_evictor_init(struct hf_evictor *evictor, struct hf_ledger *ledger, size_t memory_limit)
{
    memset(evictor, 0, sizeof(*evictor));
    evictor->ledger = ledger;
    hf_rankings_init(&evictor->rankings, memory_limit);
}

void hf_evictor_free(struct hf_evictor *evictor)
{
    hf_rankings_free(&evictor->rankings);
}

bool hf_evictor_tidy(struct hf_evictor *evictor)
{
    return hf_rankings_tidy(&evictor->rankings);
}

void hf_evictor_search_again(struct hf_evictor *evictor, unsigned pool)
{
    evictor->searches[pool] = (struct hf_search){.is_needed = true, .credit = KEYS_IN_STEP};
}

void hf_evictor_reset(struct hf_evictor *evictor, unsigned pool, enum hf_eviction eviction)
{
    hf_ranking_reset(&evictor->rankings, &evictor->rankings.at[pool], eviction);
    hf_evictor_search_again(evictor, pool);
}

void hf_evictor_begin(struct hf_evictor *evictor)
{
    evictor->key_count = evictor->session_count = 0;
    evictor->evictions_left = EVICTION_LIMIT;
    evictor->steps_left = SEARCH_STEP_LIMIT;
    hf_rankings_begin_request(&evictor->rankings);
}

/* NULL for a key that is in no cache. */
static struct hf_ranking *ranking_of(struct hf_evictor *evictor, unsigned database,
                                     struct hf_slice key)
{
    const struct hf_key_policy *policy =
        database < HF_DATABASE_COUNT ? hf_policies_find(evictor->ledger->policies, key) : NULL;
    if (policy == NULL || policy->eviction == HF_EVICT_NONE)
        return NULL;
    return &evictor->rankings.at[policy->slot];
}

void hf_evictor_on_read(void *context, unsigned database, struct hf_slice key,
                        struct hf_slice value)
{
    struct hf_evictor *evictor = context;
    struct hf_ranking *guests = &evictor->rankings.at[HF_GUESTS];
    struct hf_ranking *ranking = ranking_of(evictor, database, key);
    if (database == HF_SHELF_SESSIONS && guests->eviction != HF_EVICT_NONE &&
        hf_session_is_anonymous(value))
        ranking = guests;
    if (ranking != NULL && !evictor->is_busy)
        hf_ranking_use(&evictor->rankings, ranking, (struct hf_located_key){database, key});
}

static void follow_session(struct hf_evictor *evictor, const struct hf_deed *deed)
{
    struct hf_item item;
    if (deed->kind == HF_DEED_DELETE)
        hf_ranking_forget(&evictor->rankings, &evictor->rankings.at[HF_GUESTS],
                          (struct hf_located_key){deed->database, deed->key});
    else if (deed->kind ==
             HF_DEED_PUT) /* Only its record tells whose it is, and a read is a use. */
        (void)hf_txn_get(evictor->ledger->txn, deed->database, deed->key, &item);
}

static void follow_key(struct hf_evictor *evictor, const struct hf_deed *deed)
{
    struct hf_ranking *ranking = ranking_of(evictor, deed->database, deed->key);
    struct hf_located_key located = {deed->database, deed->key};
    if (ranking != NULL && deed->kind == HF_DEED_DELETE)
        hf_ranking_forget(&evictor->rankings, ranking, located);
    else if (ranking != NULL && (deed->kind == HF_DEED_PUT || deed->kind == HF_DEED_DEADLINE))
        hf_ranking_use(&evictor->rankings, ranking, located);
}

void hf_evictor_end(struct hf_evictor *evictor)
{
    const struct hf_ledger *ledger = evictor->ledger;
    for (uint64_t slots = ledger->flushed & ledger->policies->caches; slots != 0;) {
        unsigned slot = hf_slots_take(&slots);
        hf_evictor_reset(evictor, slot, ledger->policies->at[slot].eviction);
    }
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(ledger->txn, i, &deed); i++)
        (deed.database == HF_SHELF_SESSIONS ? follow_session : follow_key)(evictor, &deed);
    while (evictor->tried_caches != 0)
        hf_ranking_put_back(&evictor->rankings.at[hf_slots_take(&evictor->tried_caches)]);
    hf_ranking_put_back(&evictor->rankings.at[HF_GUESTS]);
}

/* A session is read before it is deleted, so the ranking has it. */
void hf_evictor_prepare_undo(struct hf_evictor *evictor)
{
    struct hf_deed deed;
    for (size_t i = 0; hf_txn_deed(evictor->ledger->txn, i, &deed); i++) {
        struct hf_ranking *ranking = ranking_of(evictor, deed.database, deed.key);
        struct hf_located_key located = {deed.database, deed.key};
        if (deed.kind == HF_DEED_DELETE && ranking != NULL &&
            !hf_ranking_has(&evictor->rankings, ranking, located))
            hf_ranking_add_stray(&evictor->rankings, ranking, located);
    }
    for (uint64_t slots = evictor->ledger->flushed; slots != 0;)
        hf_evictor_search_again(evictor, hf_slots_take(&slots));
}

struct step {
    struct hf_evictor *evictor;
    struct hf_ranking *ranking;
    unsigned database;
    bool takes_any;
    size_t found_size;
};

static bool is_of_pool(const struct step *step, struct hf_slice key)
{
    struct hf_item item;
    if (step->database != HF_SHELF_SESSIONS)
        return ranking_of(step->evictor, step->database, key) == step->ranking;
    return hf_txn_get(step->evictor->ledger->txn, step->database, key, &item) &&
           hf_session_is_anonymous(item.value);
}

static bool collect_stray(void *context, struct hf_slice key, uint64_t size)
{
    (void)size;
    struct step *step = context;
    struct hf_rankings *rankings = &step->evictor->rankings;
    struct hf_located_key located = {step->database, key};
    if (!hf_ranking_has(rankings, step->ranking, located) && is_of_pool(step, key) &&
        (step->takes_any || hf_ranking_is_cold(rankings, step->ranking, located))) {
        hf_ranking_add_stray(rankings, step->ranking, located);
        step->found_size += key.size;
    }
    return step->found_size < FOUND_SIZE_LIMIT;
}

static bool needs_search(struct hf_evictor *evictor, unsigned pool)
{
    struct hf_search *search = &evictor->searches[pool];
    struct hf_ranking *ranking = &evictor->rankings.at[pool];
    if (ranking->has_forgotten) {
        search->lap_is_stale = search->is_needed;
        search->is_needed = true;
        ranking->has_forgotten = false;
    }
    return search->is_needed && !hf_ranking_has_strays(ranking);
}

static void search_one_step(struct hf_evictor *evictor, unsigned pool, bool takes_any)
{
    const struct hf_ledger *ledger = evictor->ledger;
    struct hf_search *search = &evictor->searches[pool];
    struct step step = {evictor, &evictor->rankings.at[pool], HF_SHELF_SESSIONS,
                        .takes_any = takes_any};
    struct hf_scan scan = {.budget = KEYS_IN_STEP, .weigh = collect_stray, .context = &step};
    if (pool != HF_GUESTS) {
        step.database = search->place.database;
        scan.prefix = hf_policy_prefix(&ledger->policies->at[pool]);
    }
    scan.database = step.database;
    evictor->is_busy = true;
    bool has_more = hf_walk_step(ledger->txn, &scan, &search->place);
    evictor->is_busy = false;
    evictor->steps_left -= has_more && evictor->steps_left > 0;
    if (!has_more && (pool == HF_GUESTS || search->place.database == HF_DATABASE_COUNT))
        *search = (struct hf_search){.is_needed = search->lap_is_stale, .credit = search->credit};
}

bool hf_evictor_search_ahead(struct hf_evictor *evictor, unsigned pool)
{
    if (needs_search(evictor, pool))
        search_one_step(evictor, pool, true);
    return needs_search(evictor, pool);
}

static enum hf_attempt choose(struct hf_evictor *evictor, unsigned pool,
                              struct hf_located_key *victim)
{
    struct hf_search *search = &evictor->searches[pool];
    while (needs_search(evictor, pool) && search->credit >= KEYS_IN_STEP &&
           evictor->steps_left > 0) {
        size_t steps_left = evictor->steps_left;
        search_one_step(evictor, pool, false);
        if (evictor->steps_left == steps_left && search->place.database == 0)
            break; /* A lap has ended, and the next would be free too. */
        search->credit -= (steps_left - evictor->steps_left) * KEYS_IN_STEP;
    }
    while (!hf_ranking_take(&evictor->rankings, &evictor->rankings.at[pool], victim)) {
        if (!needs_search(evictor, pool))
            return HF_ATTEMPT_EMPTY;
        if (evictor->steps_left == 0)
            return HF_ATTEMPT_SPENT;
        search_one_step(evictor, pool, true);
    }
    search->credit = hf_min(search->credit + KEYS_SEARCHED_PER_EVICTION, CREDIT_LIMIT);
    return HF_ATTEMPT_EVICTED;
}

static bool evict_key(struct hf_evictor *evictor, unsigned slot, struct hf_located_key victim)
{
    struct hf_txn *txn = evictor->ledger->txn;
    struct hf_ranking *ranking = &evictor->rankings.at[slot];
    struct hf_item item;
    if (ranking_of(evictor, victim.database, victim.key) != ranking) {
        hf_ranking_forget(&evictor->rankings, ranking, victim);
        return false;
    }
    int64_t growth = hf_txn_growth(txn).bytes;
    if (!hf_txn_peek(txn, victim.database, victim.key, &item)) {
        hf_ranking_forget(&evictor->rankings, ranking, victim);
        return hf_txn_growth(txn).bytes < growth; /* It had expired, which makes room too. */
    }
    if (hf_position_equal(item.version, hf_txn_position(txn)))
        return false;
    hf_txn_delete(txn, victim.database, victim.key);
    hf_txn_notify(txn, HF_NOTIFY_EVICTED, "evicted", victim.database, victim.key);
    hf_ledger_change(evictor->ledger, slot)->evicted_count++;
    evictor->key_count++;
    return true;
}

static bool evict_guest(struct hf_evictor *evictor, struct hf_located_key victim)
{
    evictor->is_busy = true;
    bool has_ended = hf_sessions_evict(evictor->ledger->txn, victim.key);
    evictor->is_busy = false;
    evictor->session_count += has_ended;
    return has_ended;
}

static bool is_known_empty(struct hf_evictor *evictor, unsigned slot)
{
    const struct hf_balance *balance = &hf_ledger_account(evictor->ledger, slot)->balance;
    return hf_balance_is_whole(balance) && balance->total.count == 0;
}

enum hf_attempt hf_evict(struct hf_evictor *evictor, unsigned pool)
{
    if (pool == HF_GUESTS ? !hf_txn_may_raise_format(evictor->ledger->txn)
                          : is_known_empty(evictor, pool))
        return HF_ATTEMPT_EMPTY;
    evictor->tried_caches |= pool == HF_GUESTS ? 0 : hf_slot_bit(pool);
    while (evictor->evictions_left > 0 && hf_txn_status(evictor->ledger->txn, NULL) == HF_OK) {
        struct hf_located_key victim;
        enum hf_attempt attempt = choose(evictor, pool, &victim);
        if (attempt != HF_ATTEMPT_EVICTED)
            return attempt;
        evictor->evictions_left--;
        if (pool == HF_GUESTS ? evict_guest(evictor, victim) : evict_key(evictor, pool, victim)) {
            hf_ledger_post(evictor->ledger);
            return HF_ATTEMPT_EVICTED;
        }
    }
    return HF_ATTEMPT_SPENT;
}
