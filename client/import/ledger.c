/* The file, format 1. Integers are little-endian.
 *
 *   The head's key:  255 | "head"
 *   Its value:       u32 format | u64 pass | u64 run id | the source's address
 *   An entry's key:  u8 database | 16 bytes of SHA-256
 *   Its value:       u8 standing | u8 under way | u64 pass | u64 deadline | u64 digest */
#include "client/import/ledger.h"

#define OPENSSL_API_COMPAT 10101 /* For a SHA-256 that takes no lock. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lmdb.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"

#define FORMAT 1
#define MAP_SIZE (256 * HF_GIB) /* Only address space. */
#define HEAD_KEY HF_LITERAL("\377head")

struct ledger {
    char name[PATH_MAX];
    bool is_temporary;
    int lock_fd;
    const char *source;
    struct fault *fault;
    bool is_broken;
    MDB_env *env;
    MDB_txn *txn;
    MDB_dbi table;
    struct hf_buffer record;
};

static void refuse(struct ledger *ledger, const char *why)
{
    set_fault(ledger->fault, HF_IO, "the import's state in %s: %s", ledger->name, why);
    ledger->is_broken = true;
}

static bool check(struct ledger *ledger, int code)
{
    if (code != 0 && code != MDB_NOTFOUND)
        refuse(ledger, code == MDB_INVALID ? "it is some other file" : mdb_strerror(code));
    return code == 0;
}

static bool works(const struct ledger *ledger)
{
    return ledger != NULL && !ledger->is_broken;
}

static MDB_val value_of(struct hf_slice bytes)
{
    return (MDB_val){bytes.size, (void *)bytes.data};
}

static struct hf_reader reader_of(MDB_val value)
{
    return (struct hf_reader){.rest = hf_slice_of(value.mv_data, value.mv_size)};
}

/* It is empty if there is no such record. */
static struct hf_reader load(struct ledger *ledger, struct hf_slice key)
{
    MDB_val sought = value_of(key);
    MDB_val found = {0};
    if (works(ledger))
        check(ledger, mdb_get(ledger->txn, ledger->table, &sought, &found));
    return reader_of(found);
}

static void store(struct ledger *ledger, struct hf_slice key)
{
    MDB_val name = value_of(key);
    MDB_val record = value_of(hf_buffer_view(&ledger->record));
    check(ledger, mdb_put(ledger->txn, ledger->table, &name, &record, 0));
    hf_buffer_clear(&ledger->record);
}

static void claim_file(struct ledger *ledger, const char *path)
{
    if (path == NULL) {
        const char *directory = secure_getenv("TMPDIR");
        snprintf(ledger->name, sizeof(ledger->name), "%s/holdfast-import-XXXXXX",
                 directory == NULL || directory[0] == '\0' ? "/tmp" : directory);
        ledger->lock_fd = mkostemp(ledger->name, O_CLOEXEC);
    } else {
        snprintf(ledger->name, sizeof(ledger->name), "%s", path);
        ledger->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    if (ledger->lock_fd < 0)
        check(ledger, errno);
    else if (flock(ledger->lock_fd, LOCK_EX | LOCK_NB) != 0)
        refuse(ledger, "another import is using it");
}

static void check_head(struct ledger *ledger)
{
    MDB_stat stat;
    if (!check(ledger, mdb_stat(ledger->txn, ledger->table, &stat)) || stat.ms_entries == 0)
        return;
    struct hf_reader head = load(ledger, HEAD_KEY);
    uint32_t format = hf_take_u32(&head);
    hf_take(&head, 2 * sizeof(uint64_t));
    if (format > FORMAT)
        refuse(ledger, "a newer holdfast wrote it");
    else if (head.overrun)
        refuse(ledger, "it is some other file");
    else if (!hf_slice_equal(head.rest, hf_slice_of_text(ledger->source)))
        refuse(ledger, "it belongs to a source at another address, so name a new file");
}

struct ledger *ledger_open(const char *path, const char *source, struct fault *fault)
{
    struct ledger *ledger = hf_alloc(sizeof(*ledger));
    *ledger = (struct ledger){.is_temporary = path == NULL, .source = source, .fault = fault};
    claim_file(ledger, path);
    const unsigned flags = MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC | MDB_NORDAHEAD;
    if (works(ledger) && check(ledger, mdb_env_create(&ledger->env)) &&
        check(ledger, mdb_env_set_mapsize(ledger->env, MAP_SIZE)) &&
        check(ledger, mdb_env_open(ledger->env, ledger->name, flags, 0600)) &&
        check(ledger, mdb_txn_begin(ledger->env, NULL, 0, &ledger->txn)) &&
        check(ledger, mdb_dbi_open(ledger->txn, NULL, 0, &ledger->table)))
        check_head(ledger);
    if (ledger->is_temporary && ledger->lock_fd >= 0)
        (void)unlink(ledger->name);
    return ledger;
}

void ledger_commit(struct ledger *ledger)
{
    if (!works(ledger))
        return;
    int code = mdb_txn_commit(ledger->txn);
    ledger->txn = NULL;
    if (check(ledger, code))
        check(ledger, mdb_txn_begin(ledger->env, NULL, 0, &ledger->txn));
}

void ledger_close(struct ledger *ledger)
{
    if (ledger == NULL)
        return;
    ledger_commit(ledger);
    if (works(ledger) && !ledger->is_temporary)
        check(ledger, mdb_env_sync(ledger->env, 1));
    mdb_txn_abort(ledger->txn);
    mdb_env_close(ledger->env);
    if (ledger->lock_fd >= 0)
        close(ledger->lock_fd);
    hf_buffer_free(&ledger->record);
    free(ledger);
}

struct key_id ledger_id(const struct ledger *ledger, unsigned database, struct hf_slice key)
{
    struct key_id id = {.database = (unsigned char)database};
    if (ledger == NULL)
        return id;
    unsigned char sum[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, key.data, key.size);
    SHA256_Final(sum, &context);
    memcpy(id.hash, sum, sizeof(id.hash));
    return id;
}

struct ledger_head ledger_head(struct ledger *ledger)
{
    struct hf_reader reader = load(ledger, HEAD_KEY);
    struct ledger_head head;
    hf_take_u32(&reader);
    head.pass = hf_take_u64(&reader);
    head.run_id = hf_take_u64(&reader);
    return head;
}

void ledger_set_head(struct ledger *ledger, struct ledger_head head)
{
    if (!works(ledger))
        return;
    hf_put_u32(&ledger->record, FORMAT);
    hf_put_u64(&ledger->record, head.pass);
    hf_put_u64(&ledger->record, head.run_id);
    hf_buffer_append(&ledger->record, hf_slice_of_text(ledger->source));
    store(ledger, HEAD_KEY);
}

static struct ledger_entry read_entry(struct hf_reader reader)
{
    struct ledger_entry entry;
    entry.standing = (enum standing)hf_take_u8(&reader);
    entry.is_under_way = hf_take_u8(&reader) != 0;
    entry.pass = hf_take_u64(&reader);
    entry.deadline_ms = hf_take_u64(&reader);
    entry.digest = hf_take_u64(&reader);
    return entry;
}

struct ledger_entry ledger_get(struct ledger *ledger, struct key_id id)
{
    return read_entry(load(ledger, hf_slice_of(&id, sizeof(id))));
}

void ledger_put(struct ledger *ledger, struct key_id id, struct ledger_entry entry)
{
    if (!works(ledger))
        return;
    hf_put_u8(&ledger->record, (uint8_t)entry.standing);
    hf_put_u8(&ledger->record, entry.is_under_way);
    hf_put_u64(&ledger->record, entry.pass);
    hf_put_u64(&ledger->record, entry.deadline_ms);
    hf_put_u64(&ledger->record, entry.digest);
    store(ledger, hf_slice_of(&id, sizeof(id)));
}

void ledger_drop(struct ledger *ledger, struct key_id id)
{
    MDB_val key = {sizeof(id), &id};
    if (works(ledger))
        check(ledger, mdb_del(ledger->txn, ledger->table, &key, NULL));
}

/* Over the entries of one database, from `id` on. Close its cursor, which may be NULL. */
struct walk {
    struct key_id id;
    struct ledger_entry entry;
    MDB_cursor *cursor;
};

static bool step(struct ledger *ledger, struct walk *walk)
{
    MDB_cursor_op move = walk->cursor == NULL ? MDB_SET_RANGE : MDB_NEXT;
    if (works(ledger) && walk->cursor == NULL)
        check(ledger, mdb_cursor_open(ledger->txn, ledger->table, &walk->cursor));
    MDB_val key = {sizeof(walk->id), &walk->id};
    MDB_val value;
    if (!works(ledger) || !check(ledger, mdb_cursor_get(walk->cursor, &key, &value, move)) ||
        key.mv_size != sizeof(walk->id) || *(unsigned char *)key.mv_data != walk->id.database)
        return false;
    memmove(&walk->id, key.mv_data, sizeof(walk->id));
    walk->entry = read_entry(reader_of(value));
    return true;
}

uint64_t ledger_count_copies(struct ledger *ledger, unsigned database, uint64_t after_ms)
{
    struct walk walk = {.id.database = (unsigned char)database};
    uint64_t count = 0;
    while (step(ledger, &walk)) {
        count += walk.entry.standing == STANDING_COPIED &&
                 (walk.entry.deadline_ms == 0 || walk.entry.deadline_ms > after_ms);
    }
    mdb_cursor_close(walk.cursor);
    return count;
}

/* Moves *id forward to the first older entry of its database, if there is one. */
static bool find_older(struct ledger *ledger, struct key_id *id, uint64_t pass)
{
    struct walk walk = {.id = *id};
    bool is_found = false;
    while (!is_found && step(ledger, &walk))
        is_found = walk.entry.pass < pass;
    *id = walk.id;
    mdb_cursor_close(walk.cursor);
    return is_found;
}

bool ledger_has_older(struct ledger *ledger, unsigned database, uint64_t pass)
{
    return find_older(ledger, &(struct key_id){.database = (unsigned char)database}, pass);
}

void ledger_drop_older(struct ledger *ledger, unsigned database, uint64_t pass)
{
    enum {
        DROPS_PER_COMMIT = 10000 /* Until then, LMDB holds the changed pages in memory. */
    };
    struct key_id id = {.database = (unsigned char)database};
    for (uint64_t count = 1; find_older(ledger, &id, pass); count++) {
        ledger_drop(ledger, id);
        if (count % DROPS_PER_COMMIT == 0)
            ledger_commit(ledger);
    }
}
