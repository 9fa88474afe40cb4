#include "server/storage/deadlines.h"

#include "server/storage/range.h"

struct sample {
    uint64_t key_count;
    uint64_t deadline_count;
    double total_left_ms; /* One key's may fill 63 bits. */
};

static void look_at(struct hf_range *range, struct sample *sample)
{
    struct hf_txn *txn = range->txn;
    struct hf_slice key;
    struct hf_found found;
    hf_arena_reset(&txn->scratch);
    if (!hf_range_resolve(range, &txn->scratch, &key, &found))
        return;
    sample->key_count++;
    sample->deadline_count += found.item.deadline_ms != HF_NO_DEADLINE;
    if (found.item.deadline_ms > txn->now_ms)
        sample->total_left_ms += (double)(found.item.deadline_ms - txn->now_ms);
}

struct hf_deadlines hf_txn_estimate_deadlines(struct hf_txn *txn, unsigned database)
{
    const struct hf_database *totals = hf_txn_database(txn, database);
    struct hf_stored_key room;
    struct hf_slice prefix = hf_stored_key_join(&room, totals->generation, HF_LITERAL(""));
    struct sample sample = {0};
    struct hf_range range;
    hf_range_open(&range, txn, prefix, prefix);
    for (size_t i = 0; i < HF_DEADLINE_SAMPLE_SIZE && hf_range_peek(&range); i++) {
        look_at(&range, &sample);
        hf_range_pass(&range, range.stored);
    }
    hf_range_close(&range);
    if (sample.deadline_count == 0)
        return (struct hf_deadlines){0};
    return (struct hf_deadlines){
        .count = totals->count * sample.deadline_count / sample.key_count,
        .mean_left_ms = (uint64_t)(sample.total_left_ms / (double)sample.deadline_count),
    };
}
