#include "server/storage/audit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/storage/internal.h"
#include "server/storage/pages.h"

enum {
    BLOCKS,
    DROPPED,
    KEYS,
    META,
    TREE_COUNT
};

enum {
    /* A commit that overwrites a meta page while we read it looks like damage, but not for long. */
    ATTEMPT_COUNT = 3
};

/* One look at one snapshot. */
struct auditor {
    struct hf_audit *audit;
    struct hf_fault *fault;
    uint64_t read_limit;
    struct hf_pages pages;
    struct hf_tree trees[TREE_COUNT];
    struct hf_buffer format;
    struct hf_buffer
        stream; /* The state's record at first; then the blocks from next_address on. */
    struct hf_disk_state state;
    bool has_moved;
};

static bool expect(const struct auditor *auditor, bool holds, const char *symptom)
{
    if (!holds)
        hf_disk_damaged(auditor->fault, symptom);
    return !hf_faulted(auditor->fault);
}

static bool is_spent(const struct auditor *auditor)
{
    return auditor->has_moved && auditor->pages.read_size >= auditor->read_limit;
}

static bool walk(struct auditor *auditor, size_t tree, struct hf_slice from,
                 hf_pages_visitor *visit)
{
    return hf_pages_walk(&auditor->pages, &auditor->trees[tree], from, visit, auditor);
}

static bool take_meta(void *context, struct hf_slice name, struct hf_slice value)
{
    struct auditor *auditor = context;
    if (hf_slice_equal(name, HF_FORMAT_KEY))
        hf_buffer_append(&auditor->format, value);
    if (hf_slice_equal(name, HF_STATE_KEY))
        hf_buffer_append(&auditor->stream, value);
    return true;
}

static void load_state(struct auditor *auditor)
{
    static const char *const names[TREE_COUNT] = {"blocks", "dropped", "keys", "meta"};
    /* A newer format may lack the others, and is not damaged for that. */
    unsigned char *seen = auditor->pages.seen;
    auditor->pages.seen = NULL;
    hf_pages_find_trees(&auditor->pages, &names[META], &auditor->trees[META], 1);
    auditor->pages.seen = seen;
    walk(auditor, META, (struct hf_slice){0}, take_meta);
    if (!hf_faulted(auditor->fault))
        hf_disk_decode_state(hf_buffer_view(&auditor->format), hf_buffer_view(&auditor->stream),
                             &auditor->state, auditor->fault);
    hf_buffer_clear(&auditor->stream);
    hf_pages_find_trees(&auditor->pages, names, auditor->trees, TREE_COUNT);
}

static bool take_dropped(void *context, struct hf_slice generation, struct hf_slice note)
{
    const struct auditor *auditor = context;
    return expect(auditor, generation.size == HF_GENERATION_SIZE, "a number has the wrong size") &&
           hf_disk_check_drop(&auditor->state.summary, hf_stored_key_generation(generation), note,
                              auditor->fault);
}

static bool is_whole_checkpoint(const struct hf_disk_state *state)
{
    return state->target_index == state->summary.position.index;
}

static uint64_t count_keys(const struct hf_summary *summary)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        count += summary->databases[i].count;
    return count;
}

static uint64_t count_elements(const struct hf_summary *summary)
{
    uint64_t count = 0;
    for (unsigned i = 0; i < HF_SHELF_END; i++)
        count += summary->databases[i].element_count;
    return count;
}

static bool audit_framework(struct auditor *auditor)
{
    hf_pages_check_free(&auditor->pages);
    walk(auditor, DROPPED, (struct hf_slice){0}, take_dropped);
    auditor->audit->first_txn_id = auditor->pages.txn_id;
    bool has_garbage =
        auditor->trees[DROPPED].entry_count > 0 || !is_whole_checkpoint(&auditor->state);
    uint64_t count = count_keys(&auditor->state.summary) + count_elements(&auditor->state.summary);
    return expect(auditor, has_garbage || count == auditor->trees[KEYS].entry_count,
                  "it has the wrong number of keys");
}

static bool take_key(void *context, struct hf_slice stored, struct hf_slice bytes)
{
    struct auditor *auditor = context;
    struct hf_audit *audit = auditor->audit;
    struct hf_key_record record = {0};
    if (!expect(auditor,
                stored.size >= HF_GENERATION_SIZE && hf_key_record_decode(bytes, stored, &record),
                "a key fails its checksum"))
        return false;
    if (is_spent(auditor)) {
        hf_stored_key_copy(&audit->next_key, stored);
        return false;
    }
    auditor->has_moved = true;
    size_t size = hf_record_size(record.key_size, record.value_size);
    unsigned database;
    if (hf_summary_find(&auditor->state.summary, hf_stored_key_generation(stored), &database))
        audit->counts[database]++;
    audit->element_count += hf_is_element_generation(hf_stored_key_generation(stored));
    audit->live_size += size;
    return expect(auditor,
                  record.address >= auditor->state.head &&
                      record.address + size <= auditor->state.tail,
                  "a key has lost its value");
}

static bool audit_keys(struct auditor *auditor)
{
    const struct hf_audit *audit = auditor->audit;
    const struct hf_disk_state *state = &auditor->state;
    struct hf_stored_key from = audit->next_key;
    if (!walk(auditor, KEYS, hf_stored_key_view(&from), take_key))
        return false;
    if (audit->first_txn_id != auditor->pages.txn_id)
        return true;
    for (unsigned i = 0; i < HF_SHELF_END && is_whole_checkpoint(state); i++)
        expect(auditor, audit->counts[i] == state->summary.databases[i].count,
               "a database has the wrong number of keys");
    expect(auditor,
           !is_whole_checkpoint(state) || audit->element_count >= count_elements(&state->summary),
           "a collection has the wrong number of elements");
    return expect(auditor, audit->live_size == state->live_size,
                  "its keys have the wrong total size");
}

/* Returns false if the stream does not yet hold all of its first record. */
static bool take_record(struct auditor *auditor)
{
    struct hf_reader reader = {.rest = hf_buffer_view(&auditor->stream)};
    struct hf_slice head_bytes = hf_take(&reader, HF_RECORD_HEAD_SIZE);
    if (reader.overrun)
        return false;
    struct hf_record_head head = hf_record_head_decode(head_bytes.data);
    struct hf_slice key = hf_take(&reader, head.key_size);
    if (reader.overrun ||
        !expect(auditor,
                hf_record_head_is_sound(head_bytes.data, auditor->audit->next_address, key),
                "a record fails its checksum"))
        return false;
    struct hf_slice value = hf_take(&reader, head.value_size);
    if (reader.overrun || !expect(auditor, head.value_checksum == hf_value_checksum(value),
                                  "a value fails its checksum"))
        return false;
    hf_buffer_consume(&auditor->stream, hf_record_size(key.size, value.size));
    auditor->audit->next_address += hf_record_size(key.size, value.size);
    auditor->has_moved = true;
    return true;
}

static bool take_block(void *context, struct hf_slice key, struct hf_slice block)
{
    struct auditor *auditor = context;
    if (!expect(auditor, key.size == sizeof(uint64_t) && block.size == HF_BLOCK_SIZE,
                "a block has the wrong size"))
        return false;
    uint64_t number = hf_stored_key_generation(key); /* Both are big-endian numbers. */
    uint64_t address = auditor->audit->next_address + hf_buffer_size(&auditor->stream);
    if (number < address / HF_BLOCK_SIZE)
        return true; /* It has been cleaned, and is yet to be deleted. */
    if (!expect(auditor, number == address / HF_BLOCK_SIZE, "a block is missing"))
        return false;
    block = hf_slice_skip(block, address % HF_BLOCK_SIZE);
    block.size = hf_min(block.size, auditor->state.tail - address);
    hf_buffer_append(&auditor->stream, block);
    while (take_record(auditor))
        continue;
    return !is_spent(auditor) && !hf_faulted(auditor->fault);
}

/* In the order of the stream, overwritten values too: that is how the disk reads best. */
static bool audit_values(struct auditor *auditor)
{
    struct hf_audit *audit = auditor->audit;
    uint64_t first = htobe64(audit->next_address / HF_BLOCK_SIZE);
    struct hf_slice from = hf_slice_of(&first, audit->next_address == 0 ? 0 : sizeof(first));
    audit->next_address = hf_max(audit->next_address, auditor->state.head);
    return expect(auditor, audit->next_address <= auditor->state.tail, "its values have shrunk") &&
           walk(auditor, BLOCKS, from, take_block) &&
           expect(auditor, audit->next_address == auditor->state.tail,
                  "its last values are missing");
}

static void advance(struct auditor *auditor)
{
    struct hf_audit *audit = auditor->audit;
    if (audit->stage == HF_AUDIT_FRAMEWORK && audit_framework(auditor))
        audit->stage = HF_AUDIT_KEYS;
    if (audit->stage == HF_AUDIT_KEYS && audit_keys(auditor))
        audit->stage = HF_AUDIT_VALUES;
    if (audit->stage == HF_AUDIT_VALUES && audit_values(auditor))
        audit->stage = HF_AUDIT_DONE;
}

static void finish(struct auditor *auditor)
{
    hf_pages_close(&auditor->pages);
    hf_buffer_free(&auditor->format);
    hf_buffer_free(&auditor->stream);
    hf_summary_free(&auditor->state.summary);
}

/* Returns -1 after a fault. */
static int open_data(const char *path, int flags, struct hf_fault *fault)
{
    struct hf_buffer name = {0};
    hf_buffer_printf(&name, "%s/" HF_DATA_FILE "%c", path, '\0');
    int fd = open(hf_buffer_data(&name), O_RDONLY | O_CLOEXEC | flags);
    if (fd < 0 && errno == EINVAL) /* A file system in memory has no O_DIRECT, and needs none. */
        fd = open(hf_buffer_data(&name), O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        hf_disk_damaged(fault, "it is missing");
    else if (fd < 0)
        hf_fault_set_errno(fault, "open " HF_DATA_FILE);
    hf_buffer_free(&name);
    return fd;
}

struct hf_disk *hf_store_lend_disk(struct hf_store *store)
{
    return hf_disk_share(store->disk);
}

static uint64_t read_slice(struct hf_audit *audit, struct hf_disk *disk, int fd, uint64_t size,
                           struct hf_fault *fault)
{
    /* What it keeps from being reused includes the pages of every later snapshot. */
    MDB_txn *reader;
    if (!hf_lmdb_ok(mdb_txn_begin(disk->env, NULL, MDB_RDONLY, &reader), "read", fault))
        return 0;
    struct hf_audit next = *audit;
    struct auditor auditor = {.audit = &next, .fault = fault, .read_limit = size};
    hf_pages_open(&auditor.pages, fd, fault);
    load_state(&auditor);
    advance(&auditor);
    finish(&auditor);
    mdb_txn_abort(reader);
    if (!hf_faulted(fault))
        *audit = next;
    return auditor.pages.read_size;
}

static bool is_file_of(const struct hf_disk *disk, int fd)
{
    int mapped_fd;
    struct stat mapped;
    struct stat named;
    return mdb_env_get_fd(disk->env, &mapped_fd) == MDB_SUCCESS && fstat(mapped_fd, &mapped) == 0 &&
           fstat(fd, &named) == 0 && mapped.st_ino == named.st_ino;
}

enum hf_status hf_audit_continue(struct hf_audit *audit, struct hf_disk *disk, const char *path,
                                 uint64_t *size, struct hf_error *err)
{
    struct hf_fault fault = {0};
    uint64_t wanted_size = *size;
    int fd = open_data(path, O_DIRECT, &fault);
    if (fd >= 0 && !is_file_of(disk, fd))
        hf_disk_damaged(&fault, "another file has taken its place");
    for (int left = hf_faulted(&fault) ? 0 : ATTEMPT_COUNT; left > 0; left--) {
        fault.status = HF_OK;
        *size = read_slice(audit, disk, fd, wanted_size, &fault);
        if (fault.status != HF_CORRUPT)
            break;
    }
    if (fd >= 0)
        close(fd);
    hf_disk_release(disk);
    return hf_fault_report(&fault, err);
}

enum hf_status hf_audit_whole(const char *path, struct hf_audit_findings *findings,
                              struct hf_error *err)
{
    struct hf_fault fault = {0};
    *findings = (struct hf_audit_findings){0};
    int fd = open_data(path, 0, &fault);
    if (fd < 0)
        return hf_fault_report(&fault, err);

    struct hf_audit audit = {0};
    struct auditor auditor = {.audit = &audit, .fault = &fault, .read_limit = UINT64_MAX};
    hf_pages_open(&auditor.pages, fd, &fault);
    hf_pages_begin_census(&auditor.pages);
    load_state(&auditor);
    if (!hf_faulted(&fault))
        *findings = (struct hf_audit_findings){true, auditor.state.summary.position,
                                               auditor.state.target_index,
                                               count_keys(&auditor.state.summary)};
    advance(&auditor);
    hf_pages_end_census(&auditor.pages);
    finish(&auditor);
    close(fd);
    return hf_fault_report(&fault, err);
}

void hf_audit_before_opening(const char *path, struct hf_fault *fault)
{
    int fd = open_data(path, 0, fault);
    if (fd < 0)
        return;
    struct auditor auditor = {.fault = fault};
    hf_pages_open(&auditor.pages, fd, fault);
    load_state(&auditor);
    hf_pages_check_free(&auditor.pages);
    finish(&auditor);
    close(fd);
}
