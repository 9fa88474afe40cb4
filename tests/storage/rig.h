/* A store in a scratch directory, with what a member would give it: a log, a clock and a loop. */
#pragma once

#include <semaphore.h>

#include "base/arena.h"
#include "server/storage/copy.h"
#include "server/storage/txn.h"
#include "tests/support/test.h"

#define assert_ok(status) assert_int_equal((status), HF_OK)
#define TEXT(text) hf_slice_of_text(text)
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

struct rig {
    char *path;
    size_t checkpoint_size;
    size_t head_start;
    size_t reserve_size;
    size_t map_size;
    bool outgrows_memory; /* Then it does not read ahead. */
    struct hf_store *store;
    sem_t woken;
    struct hf_error err;

    uint64_t epoch;
    uint64_t now_ms;
    uint64_t now_us;
    struct hf_change *log; /* Entry n is log[n - 1]. */
    uint64_t last_index;
    uint64_t settled_index;
    struct hf_arena log_bytes;
};

struct rig *rig_create(size_t checkpoint_size);
void rig_destroy(struct rig *rig);
int rig_set_up(void **state); /* Checkpoints only when told to. */
int rig_tear_down(void **state);

enum hf_status rig_try_open(struct rig *rig); /* Replays nothing. */
void rig_close(struct rig *rig);
void rig_replay(struct rig *rig, uint64_t applied_index, uint64_t last_index);
void rig_reopen(struct rig *rig); /* Closes it if it is open, and replays the whole log. */

struct hf_txn *rig_begin(struct rig *rig);
void rig_append(struct rig *rig, struct hf_slice effects, struct hf_slice group);
void rig_commit(struct rig *rig, struct hf_txn *txn); /* Appends the effects, if there are any. */
void rig_roll_back(struct rig *rig, uint64_t last_kept_index);

void rig_poll(struct rig *rig);
void rig_poll_when_quiet(struct rig *rig); /* Freezes the active layer, unless one is frozen. */
void rig_await_wake(struct rig *rig);      /* Fails the test if none comes. */
void rig_checkpoint(struct rig *rig);      /* Settles every entry, and waits until LMDB has it. */

/* Each is a transaction in database 0. `expected` is NULL for a missing key. */
void rig_put(struct rig *rig, const char *key, const char *value, uint64_t deadline_ms);
void rig_expect(struct rig *rig, const char *key, const char *expected);

/* Sets, in one entry, the keys "key:N" from N = `first`, to values that depend on N and `seed`. */
void rig_fill(struct rig *rig, size_t first, size_t count, size_t value_size, uint64_t seed);
void rig_expect_filled(struct rig *rig, size_t first, size_t count, size_t value_size,
                       uint64_t seed);

/* Makes a copy and appends its bytes to `out`. Returns its index. */
uint64_t rig_make_copy(struct rig *rig, struct hf_buffer *out);
uint64_t rig_await_copy(struct rig *rig, struct hf_buffer *out); /* One that was begun. */
enum hf_copy_state rig_receive(struct rig *rig, struct hf_slice copy);

/* Appends bytes that depend on `seed` alone. */
void fill_bytes(struct hf_buffer *out, size_t size, uint64_t seed);
