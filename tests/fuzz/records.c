/* The records of sessions, users, events and locks. The input is a byte that picks one record of a
 * small store, a byte that picks the first of the commands to meet it, and its new value. */
#include "tests/fuzz/scripts.h"
#include "tests/fuzz/store.h"

#define A FUZZ_A
#define B FUZZ_B
#define C FUZZ_C

static const char *const commands[] = {
    "session.get" B "full\n",
    "session.get" A "fields f\n",
    "session.update" B "incr f 1 set g w del h\n",
    "session.get" C "fields f\n",
    "session.set" C "g w\n",
    "session.list u fields f\n",
    "session.lock" B "900\n",
    "lock.acquire n 900\n",
    "session.events\n",
    "session.rotate" B "user w DDDDDDDDDDDDDDDDDDDDDDDD\n",
    "session.create user u cap 1 EEEEEEEEEEEEEEEEEEEEEEEE\n",
    "session.endall u\n",
    "\n\n\n\n",
};

static void populate(struct fixture *fixture)
{
    fuzz_store_reset(fixture);
    struct hf_buffer script = {0};
    hf_buffer_printf(&script,
                     "session.create user u idle 9000 fields f 1 g v" A "\n"
                     "session.rotate" A "grace 5000" B "\nsession.lock" B "900\n"
                     "session.create user u idle 9000 fields f %04100d" C "\nlock.acquire n 900\n",
                     0);
    (void)fuzz_store_run(fixture, hf_buffer_view(&script));
    hf_buffer_free(&script);
}

struct choice {
    size_t wanted;
    size_t count;
    struct fuzz_key found;
    struct hf_buffer key;
};

static void choose(void *context, const struct fuzz_key *found)
{
    struct choice *choice = context;
    if (choice->count++ == choice->wanted) {
        choice->found = *found;
        hf_buffer_append(&choice->key, found->key);
    }
}

static bool replace_and_use(void *fixture, struct hf_slice input)
{
    struct hf_reader reader = {.rest = input};
    struct choice choice = {.wanted = hf_take_u8(&reader) % 16};
    size_t first = hf_take_u8(&reader);
    populate(fixture);
    fuzz_store_visit(fixture, choose, &choice);
    if (choice.wanted >= choice.count)
        return false;

    struct hf_txn *txn = fixture_begin(fixture);
    hf_txn_put(txn, choice.found.database, hf_buffer_view(&choice.key), reader.rest,
               choice.found.item.deadline_ms);
    fixture_commit(fixture, txn);
    hf_buffer_free(&choice.key);
    for (size_t i = 0; i < HF_COUNT_OF(commands); i++)
        fuzz_store_run(fixture, hf_slice_of_text(commands[(first + i) % HF_COUNT_OF(commands)]));
    return true;
}

struct sowing {
    struct hf_buffer *seeds;
    uint8_t count;
};

static void sow_record(void *context, const struct fuzz_key *found)
{
    struct sowing *sowing = context;
    struct hf_buffer seed = {0};
    hf_put_u8(&seed, sowing->count++);
    hf_put_u8(&seed, 0);
    hf_buffer_append(&seed, found->item.value);
    fuzz_sow(sowing->seeds, &seed);
}

static void sow(void *fixture, struct hf_buffer *seeds)
{
    populate(fixture);
    for (unsigned shelf = HF_SHELF_COUNTERS; shelf <= HF_SHELF_FIELDS; shelf++)
        HF_ASSERT(hf_txn_count(fixture_begin(fixture), shelf) > 0);
    fuzz_store_visit(fixture, sow_record, &(struct sowing){.seeds = seeds});
}

const struct fuzz_target fuzz_records = {"records",        1000, fuzz_store_open,
                                         fuzz_store_close, sow,  replace_and_use};
