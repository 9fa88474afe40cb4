#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "server/storage/view.h"

#define PATIENCE_US (60 * 1000 * HF_US_PER_MS)

static struct hf_disk *open_disk(const struct rig *rig)
{
    struct hf_directory directory = {.path = rig->path};
    struct hf_fault fault = {0};
    assert_null(rig->store);
    assert_ok(hf_directory_open(rig->path, &directory.fd, NULL));
    struct hf_disk *disk = hf_disk_open(&directory, &fault);
    close(directory.fd);
    assert_ok(fault.status);
    return disk;
}

static void audit_record(const struct hf_walk *walk, struct audit *audit)
{
    struct hf_key_record record;
    struct hf_arena arena = {0};
    struct hf_slice key;
    struct hf_slice value;
    assert_true(hf_walk_decode(walk, &record));
    assert_true(hf_view_read(walk->view, &record, &arena, &key, &value));
    size_t size = hf_record_size(key.size, value.size);
    assert_in_range(record.address, audit->head, audit->tail - size);
    audit->live_size += size;
    audit->key_count++;
    hf_arena_free(&arena);
}

struct audit files_audit(const struct rig *rig)
{
    struct hf_disk *disk = open_disk(rig);
    struct hf_fault fault = {0};
    struct hf_view view;
    struct hf_disk_state state = {0};
    hf_view_open(&view, disk, &fault);
    hf_disk_load_state(disk, view.txn, &state, &fault);

    struct audit audit = {.head = state.head, .tail = state.tail};
    struct hf_walk walk;
    for (hf_walk_open(&walk, &view, HF_LITERAL("")); walk.valid; hf_walk_next(&walk))
        audit_record(&walk, &audit);
    assert_ok(fault.status);
    assert_int_equal(audit.live_size, state.live_size);

    hf_walk_close(&walk);
    hf_view_close(&view);
    hf_disk_release(disk);
    hf_summary_free(&state.summary);
    return audit;
}

void files_await_key_count(struct rig *rig, size_t count)
{
    rig_checkpoint(rig);
    uint64_t deadline_us = hf_clock_us() + PATIENCE_US;
    for (useconds_t pause_us = 1000;; pause_us *= 2) {
        rig_close(rig);
        size_t found = files_audit(rig).key_count;
        rig_reopen(rig);
        if (found == count)
            return;
        assert_true(found > count && hf_clock_us() < deadline_us);
        usleep(pause_us);
    }
}

/* Releases the disk. */
static void put_record(struct hf_disk *disk, MDB_dbi database, struct hf_slice name,
                       struct hf_slice bytes)
{
    MDB_val key = hf_lmdb_value(name);
    MDB_val value = hf_lmdb_value(bytes);
    MDB_txn *txn;
    assert_int_equal(mdb_txn_begin(disk->env, NULL, 0, &txn), 0);
    assert_int_equal(mdb_put(txn, database, &key, &value, 0), 0);
    assert_int_equal(mdb_txn_commit(txn), 0);
    hf_disk_release(disk);
}

void files_set_format(const struct rig *rig, uint32_t version)
{
    struct hf_disk *disk = open_disk(rig);
    char bytes[sizeof(version)];
    hf_store_u32(bytes, version);
    put_record(disk, disk->meta, HF_FORMAT_KEY, hf_slice_of(bytes, sizeof(bytes)));
}

void files_put_note(const struct rig *rig, uint64_t generation, struct hf_slice note)
{
    struct hf_disk *disk = open_disk(rig);
    generation = htobe64(generation);
    put_record(disk, disk->dropped, hf_slice_of(&generation, sizeof(generation)), note);
}

void files_delete_last_key(const struct rig *rig)
{
    struct hf_disk *disk = open_disk(rig);
    MDB_txn *txn;
    MDB_cursor *cursor;
    MDB_val key;
    MDB_val value;
    assert_int_equal(mdb_txn_begin(disk->env, NULL, 0, &txn), 0);
    assert_int_equal(mdb_cursor_open(txn, disk->keys, &cursor), 0);
    assert_int_equal(mdb_cursor_get(cursor, &key, &value, MDB_LAST), 0);
    assert_int_equal(mdb_cursor_del(cursor, 0), 0);
    assert_int_equal(mdb_txn_commit(txn), 0);
    hf_disk_release(disk);
}

int files_open(const struct rig *rig, const char *name)
{
    int directory_fd;
    assert_ok(hf_directory_open(rig->path, &directory_fd, NULL));
    int fd = openat(directory_fd, name, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    assert_true(fd >= 0);
    close(directory_fd);
    return fd;
}

void files_flip_bit(const struct rig *rig, const char *text, size_t offset)
{
    int fd = files_open(rig, HF_DATA_FILE);
    struct hf_buffer contents = {0};
    assert_ok(hf_file_read_at(fd, HF_DATA_FILE, 0, files_data_size(rig), &contents, NULL));
    char *bytes = hf_buffer_data(&contents);
    size_t flipped = 0;
    for (size_t at = 0; at + strlen(text) + offset < hf_buffer_size(&contents); at++) {
        if (bytes[at] == text[0] && memcmp(bytes + at, text, strlen(text)) == 0) {
            bytes[at + offset] ^= 0x10;
            flipped++;
        }
    }
    assert_true(flipped > 0);
    assert_ok(hf_file_write_at(fd, HF_DATA_FILE, hf_buffer_view(&contents), 0, NULL));
    hf_buffer_free(&contents);
    close(fd);
}

size_t files_data_size(const struct rig *rig)
{
    int fd = files_open(rig, HF_DATA_FILE);
    struct stat file;
    assert_int_equal(fstat(fd, &file), 0);
    close(fd);
    return (size_t)file.st_size;
}

size_t files_count(const struct rig *rig)
{
    DIR *directory = opendir(rig->path);
    HF_ASSERT(directory != NULL);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

void files_resize(const struct rig *rig, const char *name, size_t size)
{
    int fd = files_open(rig, name);
    assert_int_equal(ftruncate(fd, (off_t)size), 0);
    close(fd);
}
