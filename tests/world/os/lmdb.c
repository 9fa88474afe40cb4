/* As much of LMDB as the store uses, in memory. A commit is atomic and durable, as LMDB promises,
 * and takes two syncs. A transaction has a snapshot: sorted arrays of items that never change. */
#include <errno.h>
#include <fcntl.h>
#include <lmdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/files.h"

enum {
    DATABASE_LIMIT = 8,
    PAGE_SIZE = 4096,
    KEY_LIMIT = 511
};

struct item {
    struct hf_slice key;
    struct hf_slice value;
};

struct snapshot {
    size_t id;
    struct database {
        const char *name;
        struct hf_buffer items;
    } databases[DATABASE_LIMIT];
};

struct MDB_env {
    int fd;
    struct node *file; /* NULL until it is open. */
    size_t map_size;
    bool has_writer;
    struct hf_list writers;
};

struct MDB_txn {
    MDB_env *env;
    struct snapshot *snapshot; /* NULL while it is reset. */
    bool writes;
    bool changed;
};

/* It remembers a key, so that it stays in place whatever is put or deleted. */
struct MDB_cursor {
    MDB_txn *txn;
    MDB_dbi database;
    struct hf_slice key;
};

static struct hf_slice slice_of(const MDB_val *value)
{
    return hf_slice_of(value->mv_data, value->mv_size);
}

static struct hf_slice copy_of(const MDB_val *value)
{
    char *bytes = hf_resize(NULL, value->mv_size);
    if (value->mv_size > 0)
        memcpy(bytes, value->mv_data, value->mv_size);
    return hf_slice_of(bytes, value->mv_size);
}

static struct hf_buffer *items_of(const MDB_txn *txn, MDB_dbi database)
{
    HF_ASSERT(txn->snapshot != NULL && database < DATABASE_LIMIT);
    return &txn->snapshot->databases[database].items;
}

static size_t item_count(const struct hf_buffer *items)
{
    return hf_buffer_size(items) / sizeof(struct item);
}

static struct item *item_at(const struct hf_buffer *items, size_t place)
{
    HF_ASSERT(items->memory != NULL);
    return (struct item *)(void *)items->memory + place;
}

/* Sets *place to that of the first item that is not before `key`. */
static bool seek(const struct hf_buffer *items, struct hf_slice key, size_t *place)
{
    size_t low = 0;
    for (size_t high = item_count(items); low < high;) {
        size_t middle = (low + high) / 2;
        if (hf_slice_compare(item_at(items, middle)->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < item_count(items) && hf_slice_equal(item_at(items, low)->key, key);
}

int mdb_env_create(MDB_env **env)
{
    *env = hf_alloc(sizeof(**env));
    hf_list_init(&(*env)->writers);
    return 0;
}

int mdb_env_set_maxdbs(MDB_env *env, MDB_dbi limit)
{
    (void)env;
    HF_ASSERT(limit <= DATABASE_LIMIT);
    return 0;
}

int mdb_env_set_mapsize(MDB_env *env, size_t size)
{
    env->map_size = size;
    return 0;
}

int mdb_env_open(MDB_env *env, const char *path, unsigned flags, mdb_mode_t mode)
{
    HF_ASSERT((flags & MDB_NOSUBDIR) != 0 && (flags & (MDB_NOSYNC | MDB_NOMETASYNC)) == 0);
    char lock_path[256];
    snprintf(lock_path, sizeof(lock_path), "%s-lock", path);
    env->fd = open(path, (flags & MDB_RDONLY) != 0 ? O_RDONLY : O_RDWR | O_CREAT, mode);
    if (env->fd < 0)
        return errno;
    env->file = node_of(env->fd);
    if ((flags & MDB_NOLOCK) == 0)
        close(open(lock_path, O_RDWR | O_CREAT, mode));
    if (env->file->snapshot == NULL)
        env->file->snapshot = hf_alloc(sizeof(struct snapshot));
    return 0;
}

void mdb_env_close(MDB_env *env)
{
    HF_ASSERT(!env->has_writer);
    if (env->file != NULL)
        close(env->fd);
    free(env);
}

int mdb_env_get_fd(MDB_env *env, mdb_filehandle_t *fd)
{
    *fd = env->fd;
    return 0;
}

int mdb_env_info(MDB_env *env, MDB_envinfo *info)
{
    *info = (MDB_envinfo){.me_mapsize = env->map_size,
                          .me_last_pgno = hf_max(env->file->snapshot_size / PAGE_SIZE, 2) - 1};
    return 0;
}

int mdb_env_stat(MDB_env *env, MDB_stat *facts)
{
    (void)env;
    *facts = (MDB_stat){.ms_psize = PAGE_SIZE};
    return 0;
}

int mdb_reader_check(MDB_env *env, int *dead)
{
    (void)env;
    HF_ASSERT(dead == NULL);
    return 0;
}

static struct snapshot *duplicate(const struct snapshot *snapshot)
{
    struct snapshot *copy = hf_alloc(sizeof(*copy));
    copy->id = snapshot->id + 1;
    for (size_t i = 0; i < DATABASE_LIMIT; i++) {
        copy->databases[i].name = snapshot->databases[i].name;
        hf_buffer_append(&copy->databases[i].items, hf_buffer_view(&snapshot->databases[i].items));
    }
    return copy;
}

int mdb_txn_begin(MDB_env *env, MDB_txn *parent, unsigned flags, MDB_txn **begun)
{
    HF_ASSERT(parent == NULL);
    MDB_txn *txn = *begun = hf_alloc(sizeof(*txn));
    txn->env = env;
    txn->writes = (flags & MDB_RDONLY) == 0;
    while (txn->writes && env->has_writer)
        fiber_wait_in(&env->writers, NEVER);
    env->has_writer |= txn->writes;
    txn->snapshot = txn->writes ? duplicate(env->file->snapshot) : env->file->snapshot;
    return 0;
}

void mdb_txn_abort(MDB_txn *txn)
{
    if (txn->writes) {
        txn->env->has_writer = false;
        fiber_wake_all(&txn->env->writers);
    }
    free(txn);
}

static size_t pages_in(const MDB_txn *txn, MDB_dbi database)
{
    const struct hf_buffer *items = items_of(txn, database);
    size_t size = 0;
    for (size_t place = 0; place < item_count(items); place++)
        size += item_at(items, place)->key.size + item_at(items, place)->value.size;
    return (size + PAGE_SIZE - 1) / PAGE_SIZE;
}

int mdb_stat(MDB_txn *txn, MDB_dbi database, MDB_stat *facts)
{
    *facts = (MDB_stat){
        .ms_psize = PAGE_SIZE,
        .ms_leaf_pages = pages_in(txn, database),
        .ms_entries = item_count(items_of(txn, database)),
    };
    return 0;
}

static uint64_t size_of(const MDB_txn *txn)
{
    uint64_t page_count = 2;
    for (MDB_dbi database = 0; database < DATABASE_LIMIT; database++)
        page_count += pages_in(txn, database);
    return page_count * PAGE_SIZE;
}

static int publish(const MDB_txn *txn)
{
    struct disk *disk = &this_machine()->disk;
    struct node *file = txn->env->file;
    uint64_t size = hf_max(size_of(txn), file->snapshot_size);
    system_call();
    if (!disk_admits(disk, file, size))
        return ENOSPC;
    disk_await_sync(disk);
    file->snapshot = txn->snapshot;
    file->snapshot_size = size;
    count(TALLY_STORE_COMMITS);
    TRACE(this_machine()->name, "    committed to the store");
    system_call();
    disk_await_sync(disk);
    return 0;
}

int mdb_txn_commit(MDB_txn *txn)
{
    int result = txn->changed ? publish(txn) : 0;
    mdb_txn_abort(txn);
    return result;
}

size_t mdb_txn_id(MDB_txn *txn)
{
    return txn->snapshot->id;
}

void mdb_txn_reset(MDB_txn *txn)
{
    txn->snapshot = NULL;
}

int mdb_txn_renew(MDB_txn *txn)
{
    txn->snapshot = txn->env->file->snapshot;
    return 0;
}

int mdb_dbi_open(MDB_txn *txn, const char *name, unsigned flags, MDB_dbi *database)
{
    struct database *databases = txn->snapshot->databases;
    for (*database = 0; databases[*database].name != NULL; ++*database) {
        if (strcmp(databases[*database].name, name) == 0)
            return 0;
    }
    if ((flags & MDB_CREATE) == 0)
        return MDB_NOTFOUND;
    HF_ASSERT(txn->writes && *database + 1 < DATABASE_LIMIT);
    databases[*database].name = copy_of(&(MDB_val){strlen(name) + 1, (char *)name}).data;
    txn->changed = true;
    return 0;
}

int mdb_get(MDB_txn *txn, MDB_dbi database, MDB_val *key, MDB_val *value)
{
    MDB_cursor cursor = {.txn = txn, .database = database};
    MDB_val sought = *key;
    return mdb_cursor_get(&cursor, &sought, value, MDB_SET_KEY);
}

int mdb_put(MDB_txn *txn, MDB_dbi database, MDB_val *key, MDB_val *value, unsigned flags)
{
    MDB_cursor cursor = {.txn = txn, .database = database};
    return mdb_cursor_put(&cursor, key, value, flags);
}

int mdb_del(MDB_txn *txn, MDB_dbi database, MDB_val *key, MDB_val *value)
{
    HF_ASSERT(value == NULL);
    return mdb_cursor_del(&(MDB_cursor){txn, database, slice_of(key)}, 0);
}

int mdb_cursor_open(MDB_txn *txn, MDB_dbi database, MDB_cursor **cursor)
{
    *cursor = hf_alloc(sizeof(**cursor));
    **cursor = (MDB_cursor){.txn = txn, .database = database};
    return 0;
}

int mdb_cursor_renew(MDB_txn *txn, MDB_cursor *cursor)
{
    *cursor = (MDB_cursor){.txn = txn, .database = cursor->database};
    return 0;
}

void mdb_cursor_close(MDB_cursor *cursor)
{
    free(cursor);
}

/* Beyond the last item if there is none. */
static size_t place_after(const MDB_cursor *cursor, MDB_cursor_op move, const MDB_val *key)
{
    const struct hf_buffer *items = items_of(cursor->txn, cursor->database);
    size_t place = 0;
    switch (move) {
    case MDB_FIRST: return 0;
    case MDB_LAST: return item_count(items) - 1;
    case MDB_SET_KEY: return seek(items, slice_of(key), &place) ? place : SIZE_MAX;
    case MDB_SET_RANGE: (void)seek(items, slice_of(key), &place); return place;
    case MDB_NEXT: return seek(items, cursor->key, &place) ? place + 1 : place;
    case MDB_PREV: (void)seek(items, cursor->key, &place); return place - 1;
    default: os_fail("the simulator's LMDB has no cursor operation %d", move);
    }
}

int mdb_cursor_get(MDB_cursor *cursor, MDB_val *key, MDB_val *value, MDB_cursor_op move)
{
    const struct hf_buffer *items = items_of(cursor->txn, cursor->database);
    size_t place = place_after(cursor, move, key);
    if (place >= item_count(items))
        return MDB_NOTFOUND;
    const struct item *item = item_at(items, place);
    cursor->key = item->key;
    *key = (MDB_val){item->key.size, (char *)item->key.data};
    *value = (MDB_val){item->value.size, (char *)item->value.data};
    return 0;
}

int mdb_cursor_put(MDB_cursor *cursor, MDB_val *key, MDB_val *value, unsigned flags)
{
    HF_ASSERT(cursor->txn->writes && (flags & ~(MDB_APPEND | MDB_CURRENT)) == 0);
    HF_ASSERT(flags != MDB_CURRENT || hf_slice_equal(cursor->key, slice_of(key)));
    if (key->mv_size == 0 || key->mv_size > KEY_LIMIT)
        return MDB_BAD_VALSIZE;
    struct hf_buffer *items = items_of(cursor->txn, cursor->database);
    size_t place;
    bool exists = seek(items, slice_of(key), &place);
    size_t later_count = item_count(items) - place;
    if (flags == MDB_APPEND && later_count > 0)
        return MDB_KEYEXIST;
    if (!exists) {
        hf_buffer_extend(items, sizeof(struct item));
        memmove(item_at(items, place + 1), item_at(items, place),
                later_count * sizeof(struct item));
        item_at(items, place)->key = copy_of(key);
    }
    item_at(items, place)->value = copy_of(value);
    cursor->key = item_at(items, place)->key;
    cursor->txn->changed = true;
    return 0;
}

int mdb_cursor_del(MDB_cursor *cursor, unsigned flags)
{
    HF_ASSERT(cursor->txn->writes && flags == 0);
    struct hf_buffer *items = items_of(cursor->txn, cursor->database);
    size_t place;
    if (!seek(items, cursor->key, &place))
        return MDB_NOTFOUND;
    memmove(item_at(items, place), item_at(items, place + 1),
            (item_count(items) - place - 1) * sizeof(struct item));
    hf_buffer_truncate(items, hf_buffer_size(items) - sizeof(struct item));
    cursor->txn->changed = true;
    return 0;
}
