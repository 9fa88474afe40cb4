/* A backup's copy, restored into an empty store. No tool has checked it. */
#include "server/storage/restore.h"

#include "proto/copy.h"
#include "tests/fuzz/copies.h"

enum {
    RESTORE_ID = 7
};

static struct hf_slice frame_at(struct hf_slice copy, uint64_t offset)
{
    HF_ASSERT(offset <= copy.size);
    struct hf_slice rest = hf_slice_skip(copy, offset);
    size_t size = hf_take_u32(&(struct hf_reader){.rest = rest});
    return fuzz_take_up_to(&rest, HF_COPY_FRAME_HEAD_SIZE + size);
}

static enum hf_status take_step(struct hf_txn *txn, struct hf_slice copy, struct hf_error *err)
{
    struct hf_restore restore;
    if (hf_restore_find(txn, RESTORE_ID, &restore))
        return hf_restore_load(txn, frame_at(copy, restore.offset), 0, err);
    struct hf_reader header = {.rest = copy};
    (void)hf_take(&header, HF_COPY_MAGIC.size);
    struct hf_restore_plan plan = {RESTORE_ID, .format = hf_take_u32(&header),
                                   .summary = frame_at(copy, HF_COPY_HEADER_SIZE)};
    return hf_restore_begin(txn, &plan, err);
}

static bool restore_all(struct fixture *fixture, struct hf_slice copy)
{
    fixture->now_ms = 0;
    do {
        struct hf_error err;
        struct hf_txn *txn = fixture_begin(fixture);
        enum hf_status status = take_step(txn, copy, &err);
        HF_ASSERT(hf_txn_status(txn, NULL) == HF_OK); /* Or the member would stop. */
        if (status != HF_OK) {
            fuzz_check_message(&err);
            return false;
        }
        fixture_commit(fixture, txn);
    } while (hf_restore_is_unfinished(fixture_begin(fixture)));
    return true;
}

/* On a store of its own, since a checkpoint cannot be rolled back. */
static void check_sound(struct hf_slice copy)
{
    struct fixture *fixture = fuzz_store_open();
    HF_ASSERT(restore_all(fixture, copy));
    fuzz_checkpoint(fixture);
    fuzz_copy_check_passed_on(fixture);
    fuzz_store_close(fixture);
}

static bool check_restore(void *fixture, struct hf_slice input)
{
    if (input.size < HF_COPY_HEADER_SIZE)
        return false;
    struct hf_buffer copy = {0};
    fuzz_copy_seal(input, &copy);
    fuzz_store_reset(fixture);
    bool is_done = restore_all(fixture, hf_buffer_view(&copy));
    if (is_done)
        check_sound(hf_buffer_view(&copy));
    hf_buffer_free(&copy);
    return is_done;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char *const samples[] = {
        "set gone 1\nflushdb\nset a 1 px 9000\nhset h f v\nsadd s m\nlock.acquire n 9000\n",
        "queue.putmany q 0 one two\nlimit.take l 3/1s\nconfig set notify-keyspace-events Ex\n",
    };
    for (size_t i = 0; i < HF_COUNT_OF(samples); i++) {
        struct hf_buffer seed = {0};
        fuzz_copy_sample(hf_slice_of_text(samples[i]), &seed);
        fuzz_sow(seeds, &seed);
    }
}

const struct fuzz_target fuzz_restore = {"restore",        800,        fuzz_store_open,
                                         fuzz_store_close, .sow = sow, .run = check_restore};
