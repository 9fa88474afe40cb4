#include "server/commands/users/throttle.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/memory.h"

enum {
    SET_COUNT = 1024,
    SET_SIZE = 4,
    /* A login that waits for its trial is judged many times, and must be charged once. */
    RECALLED_GUESSES = HF_GUESS_BURST,
};

struct record {
    uint64_t source;
    uint64_t paid_at_us; /* Each guess adds an interval. */
    uint64_t guess_count;
    struct hf_guess guesses[RECALLED_GUESSES];
};

struct hf_throttle {
    struct record sets[SET_COUNT][SET_SIZE];
};

struct hf_throttle *hf_throttle_create(void)
{
    return hf_alloc(sizeof(struct hf_throttle));
}

void hf_throttle_free(struct hf_throttle *throttle)
{
    free(throttle);
}

/* The source's own or, if it has none, the one that owes least. */
static struct record *place_of(struct hf_throttle *throttle, uint64_t source)
{
    struct record *set = throttle->sets[source % SET_COUNT];
    struct record *least = set;
    for (struct record *record = set; record < set + SET_SIZE; record++) {
        if (record->source == source)
            return record;
        if (record->paid_at_us < least->paid_at_us)
            least = record;
    }
    return least;
}

struct hf_guess *hf_throttle_recall(struct hf_throttle *throttle, uint64_t source, uint64_t digest)
{
    struct record *record = place_of(throttle, source);
    for (size_t i = 0; record->source == source && i < RECALLED_GUESSES; i++) {
        if (record->guesses[i].digest == digest)
            return &record->guesses[i];
    }
    return NULL;
}

bool hf_throttle_allows(struct hf_throttle *throttle, uint64_t source, uint64_t now_us)
{
    const struct record *record = place_of(throttle, source);
    return record->source != source ||
           record->paid_at_us <= now_us + (HF_GUESS_BURST - 1) * HF_GUESS_INTERVAL_US;
}

struct hf_guess *hf_throttle_charge(struct hf_throttle *throttle, uint64_t source, uint64_t digest,
                                    uint64_t now_us)
{
    struct record *record = place_of(throttle, source);
    if (record->source != source)
        *record = (struct record){.source = source};
    record->paid_at_us = hf_max(record->paid_at_us, now_us) + HF_GUESS_INTERVAL_US;
    struct hf_guess *guess = &record->guesses[record->guess_count++ % RECALLED_GUESSES];
    *guess = (struct hf_guess){.digest = digest};
    return guess;
}
