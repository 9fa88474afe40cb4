/* The payload of a DATA entry, which is the input: its receipt, and its effects on a store. */
#include "server/storage/effects.h"
#include "server/member/payload.h"
#include "server/storage/collection.h"
#include "server/storage/notices.h"
#include "tests/fuzz/store.h"

enum {
    WIDE_SIZE = 2048 /* Of a value that does not stay packed. */
};

/* Returns false unless all of them decode. Numbers have more than one spelling, but not in `out`.
 */
static bool encode_again(struct hf_slice effects, struct hf_buffer *out)
{
    while (effects.size > 0) {
        struct hf_effect effect;
        size_t size = hf_buffer_size(out);
        if (!hf_effect_take(&effects, &effect))
            return false;
        hf_effect_put(out, &effect);
        HF_ASSERT(effect.database < HF_SHELF_END);
        HF_ASSERT(hf_buffer_size(out) - size <=
                  effect.key.size + effect.value.size + HF_EFFECT_OVERHEAD_LIMIT);
    }
    return true;
}

static enum hf_status apply(struct fixture *fixture, struct hf_slice effects)
{
    fixture->last.index++;
    struct hf_change change = {fixture->last, fixture->now_ms, .effects = effects};
    return hf_store_apply(fixture->store, &change, NULL);
}

/* After a refusal the store takes nothing more, so it gives way to a new one. */
static void replace_store(struct fixture *fixture)
{
    struct fixture *fresh = fuzz_store_open();
    struct fixture spent = *fresh;
    spent.store = fixture->store;
    spent.directory = fixture->directory;
    fixture->store = fresh->store;
    fixture->directory = fresh->directory;
    *fresh = spent;
    fuzz_store_close(fresh);
}

static bool check_data(struct fixture *fixture, struct hf_slice effects, struct hf_slice canonical)
{
    fuzz_store_reset(fixture);
    enum hf_status status = apply(fixture, effects);
    if (status != HF_OK) {
        HF_ASSERT(status == HF_CORRUPT || status == HF_INCOMPATIBLE);
        replace_store(fixture);
        return false;
    }
    struct hf_buffer dumps[2] = {0};
    fuzz_store_dump(fixture, &dumps[0]);

    fuzz_store_reset(fixture);
    status = apply(fixture, canonical);
    HF_ASSERT(status == HF_OK);
    fuzz_store_dump(fixture, &dumps[1]);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&dumps[0]), hf_buffer_view(&dumps[1])));
    hf_buffer_free(&dumps[0]);
    hf_buffer_free(&dumps[1]);
    return true;
}

static bool check_payload(void *fixture, struct hf_slice input)
{
    struct hf_payload payload;
    if (!hf_payload_read(input, &payload))
        return false;
    struct hf_buffer once = {0};
    struct hf_buffer twice = {0};
    bool accepted = encode_again(payload.effects, &once);
    if (accepted) {
        HF_ASSERT(hf_buffer_size(&once) <= payload.effects.size);
        HF_ASSERT(encode_again(hf_buffer_view(&once), &twice));
        HF_ASSERT(hf_slice_equal(hf_buffer_view(&once), hf_buffer_view(&twice)));
        accepted = check_data(fixture, payload.effects, hf_buffer_view(&once));
    }
    hf_buffer_free(&once);
    hf_buffer_free(&twice);
    return accepted;
}

static void put_hash(struct hf_txn *txn, struct hf_slice key, size_t value_size)
{
    static const char zeros[WIDE_SIZE];
    struct hf_collection hash;
    (void)hf_collection_open(&hash, txn, 0, key, HF_TYPE_HASH);
    hf_collection_put(&hash, (struct hf_element){key, {zeros, value_size}});
    hf_collection_close(&hash);
}

static void sow(void *fixture, struct hf_buffer *seeds)
{
    fuzz_store_reset(fixture);
    fuzz_store_run(fixture, HF_LITERAL("mset a 1 b 2\nselect 1\nset c 3\n"));
    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, 0, HF_LITERAL("key"), HF_LITERAL("value"), 9000);
    hf_txn_put(txn, HF_SHELF_LOCKS, HF_LITERAL("nl"), HF_LITERAL("token"), HF_NO_DEADLINE);
    hf_txn_set_deadline(txn, 0, HF_LITERAL("a"), 7000);
    hf_txn_delete(txn, 0, HF_LITERAL("b"));
    hf_txn_flush(txn, 1);
    hf_txn_publish(txn, HF_LITERAL("channel"), HF_LITERAL("message"));
    put_hash(txn, HF_LITERAL("packed"), 1);
    put_hash(txn, HF_LITERAL("spread"), WIDE_SIZE);
    put_hash(txn, HF_LITERAL("b"), WIDE_SIZE);
    hf_txn_delete(txn, 0, HF_LITERAL("b"));
    struct hf_payload payload = {.reply = HF_LITERAL("+OK\r\n"), .effects = hf_txn_effects(txn)};
    for (; payload.tag.boot_id < 2; payload.tag.boot_id++) {
        struct hf_buffer seed = {0};
        hf_payload_put(&seed, &payload);
        fuzz_sow(seeds, &seed);
    }
}

const struct fuzz_target fuzz_effects = {"effects",        5000, fuzz_store_open,
                                         fuzz_store_close, sow,  check_payload};
