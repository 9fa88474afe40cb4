#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/random.h"
#include "tests/support/scratch.h"

enum {
    PATIENCE_S = 60,
    QUIET_US = 3 * 1000 * 1000,
    PIECE_SIZE = 100003, /* Of a copy on its way. No divisor of anything in it. */
    KEY_ROOM = 32
};

static void wake(void *context)
{
    sem_post(&((struct rig *)context)->woken);
}

enum hf_status rig_try_open(struct rig *rig)
{
    struct hf_store_options options = {
        .path = rig->path,
        .checkpoint_size = rig->checkpoint_size,
        .head_start = rig->head_start,
        .key_cache_size = 35 * HF_MIB,
        .reads_ahead = !rig->outgrows_memory,
        .wake = wake,
        .context = rig,
        .reserve_size = rig->reserve_size,
        .map_size = rig->map_size,
    };
    return hf_store_open(&options, &rig->store, &rig->err);
}

struct rig *rig_create(size_t checkpoint_size)
{
    struct rig *rig = hf_alloc(sizeof(*rig));
    *rig = (struct rig){
        .path = scratch_create(), .checkpoint_size = checkpoint_size, .epoch = 1, .now_ms = 1000};
    sem_init(&rig->woken, 0, 0);
    assert_ok(rig_try_open(rig));
    return rig;
}

void rig_close(struct rig *rig)
{
    hf_store_close(rig->store);
    rig->store = NULL;
}

void rig_destroy(struct rig *rig)
{
    rig_close(rig);
    scratch_remove(rig->path);
    sem_destroy(&rig->woken);
    hf_arena_free(&rig->log_bytes);
    free(rig->log);
    free(rig);
}

int rig_set_up(void **state)
{
    *state = rig_create(HF_GIB);
    return 0;
}

int rig_tear_down(void **state)
{
    rig_destroy(*state);
    return 0;
}

void rig_replay(struct rig *rig, uint64_t applied_index, uint64_t last_index)
{
    for (uint64_t i = applied_index; i < last_index; i++)
        assert_ok(hf_store_apply(rig->store, &rig->log[i], &rig->err));
}

void rig_reopen(struct rig *rig)
{
    rig_close(rig);
    assert_ok(rig_try_open(rig));
    rig_replay(rig, hf_store_checkpoint(rig->store)->position.index, rig->last_index);
}

struct hf_txn *rig_begin(struct rig *rig)
{
    struct hf_position next = {rig->epoch, rig->last_index + 1};
    return hf_txn_begin(rig->store, next, rig->now_ms);
}

void rig_append(struct rig *rig, struct hf_slice effects, struct hf_slice group)
{
    if (rig->last_index % 256 == 0)
        rig->log = hf_resize(rig->log, (rig->last_index + 256) * sizeof(*rig->log));
    struct hf_change *change = &rig->log[rig->last_index++];
    *change = (struct hf_change){
        .position = {rig->epoch, rig->last_index},
        .time_ms = rig->now_ms,
        .effects = hf_arena_copy(&rig->log_bytes, effects),
        .group = hf_arena_copy(&rig->log_bytes, group),
    };
    assert_ok(hf_store_apply(rig->store, change, &rig->err));
}

void rig_commit(struct rig *rig, struct hf_txn *txn)
{
    assert_ok(hf_txn_status(txn, &rig->err));
    struct hf_slice effects = hf_txn_effects(txn);
    if (effects.size > 0)
        rig_append(rig, effects, HF_LITERAL(""));
}

void rig_roll_back(struct rig *rig, uint64_t last_kept_index)
{
    uint64_t applied_index = hf_store_roll_back(rig->store, last_kept_index);
    assert_true(applied_index <= last_kept_index);
    rig->last_index = last_kept_index;
    rig->epoch++;
    rig_replay(rig, applied_index, last_kept_index);
}

void rig_poll(struct rig *rig)
{
    if (hf_store_poll(rig->store, rig->settled_index, rig->now_us, &rig->err) != HF_OK)
        fail_msg("%s", rig->err.message);
}

void rig_poll_when_quiet(struct rig *rig)
{
    rig_poll(rig);
    rig->now_us += QUIET_US;
    rig_poll(rig);
}

void rig_await_wake(struct rig *rig)
{
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_S};
    assert_int_equal(sem_timedwait(&rig->woken, &deadline), 0);
}

void rig_checkpoint(struct rig *rig)
{
    rig->settled_index = rig->last_index;
    rig_poll_when_quiet(rig);
    while (hf_store_checkpoint(rig->store)->position.index < rig->last_index) {
        rig_await_wake(rig);
        rig_poll_when_quiet(rig);
    }
}

void rig_put(struct rig *rig, const char *key, const char *value, uint64_t deadline_ms)
{
    struct hf_txn *txn = rig_begin(rig);
    hf_txn_put(txn, 0, TEXT(key), TEXT(value), deadline_ms);
    rig_commit(rig, txn);
}

void rig_expect(struct rig *rig, const char *key, const char *expected)
{
    struct hf_txn *txn = rig_begin(rig);
    struct hf_item item = {0};
    assert_int_equal(hf_txn_get(txn, 0, TEXT(key), &item), expected != NULL);
    assert_ok(hf_txn_status(txn, &rig->err));
    if (expected != NULL)
        assert_slice_equal(item.value, TEXT(expected));
}

void fill_bytes(struct hf_buffer *out, size_t size, uint64_t seed)
{
    char *bytes = hf_buffer_reserve(out, size + sizeof(uint64_t));
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        hf_store_u64(bytes + at, hf_prng_next(&seed));
    hf_buffer_commit(out, size);
}

static struct hf_slice numbered_key(char room[KEY_ROOM], size_t number)
{
    snprintf(room, KEY_ROOM, "key:%07zu", number);
    return TEXT(room);
}

static struct hf_slice numbered_value(struct hf_buffer *room, size_t number, size_t size,
                                      uint64_t seed)
{
    hf_buffer_clear(room);
    fill_bytes(room, size, seed << 32 | number);
    return hf_buffer_view(room);
}

void rig_fill(struct rig *rig, size_t first, size_t count, size_t value_size, uint64_t seed)
{
    char key[KEY_ROOM];
    struct hf_buffer value = {0};
    struct hf_txn *txn = rig_begin(rig);
    for (size_t i = first; i < first + count; i++)
        hf_txn_put(txn, 0, numbered_key(key, i), numbered_value(&value, i, value_size, seed),
                   HF_NO_DEADLINE);
    rig_commit(rig, txn);
    hf_buffer_free(&value);
}

void rig_expect_filled(struct rig *rig, size_t first, size_t count, size_t value_size,
                       uint64_t seed)
{
    char key[KEY_ROOM];
    struct hf_buffer value = {0};
    for (size_t i = first; i < first + count; i++) {
        struct hf_item item = {0};
        assert_true(hf_txn_get(rig_begin(rig), 0, numbered_key(key, i), &item));
        assert_true(hf_slice_equal(item.value, numbered_value(&value, i, value_size, seed)));
    }
    hf_buffer_free(&value);
}

uint64_t rig_await_copy(struct rig *rig, struct hf_buffer *out)
{
    struct hf_copy_file file;
    enum hf_copy_state state;
    rig_poll(rig);
    while ((state = hf_store_copy_poll(rig->store, &file, &rig->err)) == HF_COPY_BUSY) {
        rig_await_wake(rig);
        rig_poll(rig);
    }
    assert_int_equal(state, HF_COPY_DONE);
    assert_ok(hf_file_read_at(file.fd, "copy", 0, file.size + 1, out, &rig->err));
    assert_int_equal(hf_buffer_size(out), file.size);
    close(file.fd);
    return file.index;
}

uint64_t rig_make_copy(struct rig *rig, struct hf_buffer *out)
{
    hf_store_copy_begin(rig->store);
    return rig_await_copy(rig, out);
}

enum hf_copy_state rig_receive(struct rig *rig, struct hf_slice copy)
{
    hf_store_receive_begin(rig->store, copy.size);
    enum hf_copy_state state;
    while ((state = hf_store_receive_poll(rig->store, &rig->err)) == HF_COPY_BUSY) {
        if (copy.size == 0 || hf_store_is_full(rig->store)) {
            rig_await_wake(rig);
        } else {
            size_t size = hf_min(copy.size, PIECE_SIZE);
            hf_store_receive(rig->store, hf_slice_of(copy.data, size));
            copy = hf_slice_skip(copy, size);
        }
        rig_poll(rig);
    }
    assert_int_equal(hf_store_receive_poll(rig->store, &rig->err), HF_COPY_IDLE);
    return state;
}
