/* The reader of LMDB's pages. The input damages a small file that LMDB wrote: a byte that says how
 * many pages are cut from its end, and then edits of a u8 page, a u16 offset and a u8 to XOR there.
 * Whatever the reader accepts, LMDB must read without a fault, and find the same in it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <lmdb.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/storage/pages.h"
#include "tests/fuzz/target.h"

#define TREE_NAME "keys"
#define KEY_PADDING 200 /* So that few keys need a branch. */

enum {
    KEY_COUNT = 60,
    EDIT_SIZE = 4
};

struct specimen {
    int fd;
    size_t page_size;
    struct hf_buffer sound;
};

static MDB_env *open_lmdb(const struct specimen *specimen, unsigned flags)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", specimen->fd);
    MDB_env *env;
    HF_ASSERT(mdb_env_create(&env) == 0 && mdb_env_set_maxdbs(env, 1) == 0 &&
              mdb_env_set_mapsize(env, HF_MIB) == 0 &&
              mdb_env_open(env, path, flags | MDB_NOSUBDIR | MDB_NOLOCK, 0600) == 0);
    return env;
}

/* The first value overflows its page. Writing keys again frees pages. */
static void write_keys(MDB_env *env, unsigned count)
{
    MDB_txn *txn;
    MDB_dbi tree;
    HF_ASSERT(mdb_txn_begin(env, NULL, 0, &txn) == 0 &&
              mdb_dbi_open(txn, TREE_NAME, MDB_CREATE, &tree) == 0);
    for (unsigned i = 0; i < count; i++) {
        char name[KEY_PADDING] = {(char)i};
        MDB_val key = {sizeof(name), name};
        MDB_val value = {.mv_size = i == 0 ? 5000 : i};
        HF_ASSERT(mdb_put(txn, tree, &key, &value, MDB_RESERVE) == 0);
        memset(value.mv_data, 'v', value.mv_size);
    }
    HF_ASSERT(mdb_txn_commit(txn) == 0);
}

static void *open_specimen(void)
{
    struct specimen *specimen = hf_alloc(sizeof(*specimen));
    specimen->fd = memfd_create("pages", MFD_CLOEXEC);
    HF_ASSERT(specimen->fd >= 0);
    MDB_env *env = open_lmdb(specimen, 0);
    write_keys(env, KEY_COUNT);
    write_keys(env, 2);
    MDB_stat facts;
    HF_ASSERT(mdb_env_stat(env, &facts) == 0);
    specimen->page_size = facts.ms_psize;
    mdb_env_close(env);
    HF_ASSERT(hf_file_read_at(specimen->fd, "pages", 0, HF_MIB, &specimen->sound, NULL) == HF_OK);
    return specimen;
}

static void close_specimen(void *state)
{
    struct specimen *specimen = state;
    close(specimen->fd);
    hf_buffer_free(&specimen->sound);
    free(specimen);
}

static void damage(const struct specimen *specimen, struct hf_slice input)
{
    struct hf_slice sound = hf_buffer_view(&specimen->sound);
    size_t page_count = sound.size / specimen->page_size;
    HF_ASSERT(page_count > 0);
    char *bytes = fuzz_copy(sound);
    size_t cut_count = input.size > 0 ? (unsigned char)input.data[0] % page_count : 0;
    for (size_t at = 1; at + EDIT_SIZE <= input.size; at += EDIT_SIZE) {
        const unsigned char *edit = (const unsigned char *)input.data + at;
        size_t offset = (edit[1] | (size_t)edit[2] << 8) % specimen->page_size;
        ((unsigned char *)bytes)[edit[0] % page_count * specimen->page_size + offset] ^= edit[3];
    }
    HF_ASSERT(hf_file_write_at(specimen->fd, "pages", hf_slice_of(bytes, sound.size), 0, NULL) ==
                  HF_OK &&
              ftruncate(specimen->fd, (off_t)(sound.size - cut_count * specimen->page_size)) == 0);
    free(bytes);
}

static bool note_entry(void *entries, struct hf_slice key, struct hf_slice value)
{
    hf_put_sized(entries, key);
    hf_put_sized(entries, value);
    return true;
}

static bool verify(const struct specimen *specimen, struct hf_buffer *entries)
{
    static const char *const names[] = {TREE_NAME};
    struct hf_fault fault = {0};
    struct hf_pages pages;
    struct hf_tree tree = {0};
    hf_pages_open(&pages, specimen->fd, &fault);
    hf_pages_check_free(&pages); /* As a start does, which bounds what the census allocates. */
    if (!hf_faulted(&fault)) {
        hf_pages_begin_census(&pages);
        hf_pages_check_free(&pages);
        hf_pages_find_trees(&pages, names, &tree, 1);
        hf_pages_walk(&pages, &tree, (struct hf_slice){0}, note_entry, entries);
        hf_pages_end_census(&pages);
    }
    hf_pages_close(&pages);
    if (hf_faulted(&fault))
        fuzz_check_message(&fault.error);
    return !hf_faulted(&fault);
}

static void check_lmdb_agrees(const struct specimen *specimen, struct hf_slice entries)
{
    MDB_env *env = open_lmdb(specimen, MDB_RDONLY);
    MDB_txn *txn;
    MDB_dbi tree;
    HF_ASSERT(mdb_txn_begin(env, NULL, MDB_RDONLY, &txn) == 0 &&
              mdb_dbi_open(txn, TREE_NAME, 0, &tree) == 0);
    for (struct hf_reader reader = {.rest = entries}; reader.rest.size > 0;) {
        struct hf_slice name = hf_take_sized(&reader);
        MDB_val key = {name.size, (void *)name.data};
        MDB_val value;
        HF_ASSERT(mdb_get(txn, tree, &key, &value) == 0);
        HF_ASSERT(
            hf_slice_equal(hf_take_sized(&reader), hf_slice_of(value.mv_data, value.mv_size)));
    }
    mdb_txn_abort(txn);
    mdb_env_close(env);
}

static bool run(void *state, struct hf_slice input)
{
    struct hf_buffer entries = {0};
    damage(state, input);
    bool is_sound = verify(state, &entries);
    if (is_sound)
        check_lmdb_agrees(state, hf_buffer_view(&entries));
    hf_buffer_free(&entries);
    return is_sound;
}

/* For each page, an edit of its head that changes nothing yet. */
static void sow(void *state, struct hf_buffer *seeds)
{
    const struct specimen *specimen = state;
    for (size_t page = 0; page < hf_buffer_size(&specimen->sound) / specimen->page_size; page++) {
        const uint8_t seed[] = {0, (uint8_t)page, 12, 0, 0};
        hf_put_sized(seeds, hf_slice_of(seed, sizeof(seed)));
    }
}

const struct fuzz_target fuzz_pages = {"pages", 3000, open_specimen, close_specimen, sow, run};
