#include "replication/wal/recovery.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "replication/wal/scanner.h"
#include "replication/wal/stretch.h"

struct recovery {
    struct wal_files *files;
    struct wal_table *table;
    struct hf_position checkpoint;
    bool lacks_checkpoint;     /* The log's base stands in for it. */
    struct wal_segment *found; /* One for each slot, by rising id; 0 where there is no header. */
    size_t found_count;
    struct hf_buffer window;
};

static enum hf_status read_header(struct recovery *recovery, struct wal_segment *segment,
                                  uint64_t *allocated_size, struct hf_error *err)
{
    struct wal_file file;
    enum hf_status status = wal_file_open(&recovery->files->disk, wal_slot_name(segment->slot).text,
                                          WAL_OPEN_EXISTING, &file, err);
    hf_buffer_clear(&recovery->window);
    if (status == HF_OK)
        status = wal_file_read(&file, 0, WAL_HEADER_SIZE, &recovery->window, err);
    wal_file_close(&file);
    if (status != HF_OK)
        return HF_IO;
    segment->size = file.size;
    *allocated_size = file.allocated_size;
    /* No header makes it a spare. If it was more than that, its segment will be missed. */
    status = wal_header_decode(hf_buffer_view(&recovery->window), &segment->header);
    return status == HF_INCOMPATIBLE ? wal_refuse_newer(file.name.text, err) : HF_OK;
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = ((const struct wal_segment *)left)->header.id;
    uint64_t b = ((const struct wal_segment *)right)->header.id;
    return (a > b) - (a < b);
}

static enum hf_status read_headers(struct recovery *recovery, struct hf_error *err)
{
    struct hf_buffer slots = {0};
    enum hf_status status = wal_disk_list_slots(&recovery->files->disk, &slots, err);
    recovery->found_count = hf_buffer_size(&slots) / sizeof(uint32_t);
    recovery->found = hf_alloc((recovery->found_count + 1) * sizeof(*recovery->found));
    for (size_t i = 0; i < recovery->found_count && status == HF_OK; i++) {
        struct wal_segment *segment = &recovery->found[i];
        memcpy(&segment->slot, hf_buffer_data(&slots) + i * sizeof(uint32_t), sizeof(uint32_t));
        uint64_t allocated_size = 0;
        status = read_header(recovery, segment, &allocated_size, err);
        struct wal_pool *pool = &recovery->files->pool;
        wal_pool_add(pool, (struct wal_slot){segment->slot, segment->header.id, segment->size,
                                             allocated_size >= pool->segment_size});
    }
    hf_buffer_free(&slots);
    qsort(recovery->found, recovery->found_count, sizeof(*recovery->found), compare_ids);
    return status;
}

static enum hf_status load_state(struct recovery *recovery, struct hf_error *err)
{
    struct wal_files *files = recovery->files;
    enum hf_status status = wal_state_file_open(&files->disk, &files->state_file, err);
    if (status != HF_NOT_FOUND)
        return status;
    /* It is made before any slot or checkpoint. A member that forgot its vote could vote twice. */
    if (recovery->found_count > 0 || recovery->checkpoint.index > 0)
        return hf_fail(err, HF_CORRUPT, "the file " WAL_STATE_NAME " is missing");
    if (files->disk.is_read_only)
        return HF_OK;
    status = wal_state_file_create(&files->disk, err);
    return status == HF_OK ? wal_state_file_open(&files->disk, &files->state_file, err) : status;
}

static enum hf_status report_missing(const struct recovery *recovery, uint64_t id,
                                     struct hf_error *err)
{
    /* Name a slot that may have held it. Nothing tells a spare from one whose header is lost. */
    bool has_suspect = recovery->found_count > 0 && recovery->found[0].header.id == 0;
    if (!has_suspect)
        return hf_fail(err, HF_CORRUPT, "the file of segment %" PRIu64 " is missing", id);
    return hf_fail(err, HF_CORRUPT,
                   "segment %" PRIu64 " is missing, or its header is damaged (%s has none)", id,
                   wal_slot_name(recovery->found[0].slot).text);
}

/* The log is the run of consecutive ids that ends at the highest. */
static enum hf_status build_table(struct recovery *recovery, struct hf_error *err)
{
    const struct wal_state *state = &recovery->files->state_file.state;
    const struct wal_segment *found = recovery->found;
    size_t count = recovery->found_count;
    uint64_t newest_id = count == 0 ? 0 : found[count - 1].header.id;
    if (newest_id < state->newest_id)
        return report_missing(recovery, state->newest_id, err);
    if (newest_id == 0)
        return HF_OK;
    if (newest_id < state->oldest_id)
        return report_missing(recovery, state->oldest_id, err);

    size_t first = count - 1;
    uint64_t oldest_id = hf_max(state->oldest_id, 1);
    for (; first > 0 && found[first - 1].header.id >= oldest_id; first--) {
        if (found[first - 1].header.id == found[first].header.id)
            return hf_fail(err, HF_CORRUPT, "%s and %s both hold segment %" PRIu64,
                           wal_slot_name(found[first - 1].slot).text,
                           wal_slot_name(found[first].slot).text, found[first].header.id);
        if (found[first].header.restarts ||
            found[first - 1].header.id + 1 != found[first].header.id)
            break;
    }
    for (size_t i = first; i < count; i++)
        wal_table_add(recovery->table, found[i]);

    if (recovery->lacks_checkpoint)
        recovery->checkpoint = wal_table_at(recovery->table, 0)->header.base;
    uint64_t base_index = wal_table_at(recovery->table, 0)->header.base.index;
    if (base_index <= recovery->checkpoint.index)
        return HF_OK;
    if (found[first].header.id > oldest_id && !found[first].header.restarts)
        return report_missing(recovery, found[first].header.id - 1, err);
    return hf_fail(err, HF_CORRUPT,
                   "it begins after entry %" PRIu64 ", but the store ends at entry %" PRIu64
                   ": the store was lost or replaced",
                   base_index, recovery->checkpoint.index);
}

/* Judges by headers alone, so the log may yet turn out to end before the checkpoint. */
static bool agrees_with_checkpoint(const struct recovery *recovery)
{
    const struct wal_table *table = recovery->table;
    struct hf_position checkpoint = recovery->checkpoint;
    if (wal_table_count(table) == 0)
        return false;
    const struct wal_header *header =
        &wal_table_at(table, wal_table_find(table, checkpoint.index))->header;
    bool is_base = checkpoint.index == header->base.index;
    return checkpoint.epoch == (is_base ? header->base.epoch : header->epoch);
}

static enum hf_status verify_through(struct wal_scanner *scanner, uint64_t last_index,
                                     struct hf_error *err)
{
    enum hf_status status = HF_OK;
    struct hf_slice entry;
    while (status == HF_OK && scanner->index <= last_index)
        status = wal_scanner_next(scanner, SIZE_MAX, &entry, err);
    return status;
}

/* A segment that has a successor was synced, so every entry that it should hold must be intact. */
static enum hf_status verify_older(struct recovery *recovery, size_t place, struct hf_error *err)
{
    const struct wal_segment *segment = wal_table_at(recovery->table, place);
    uint64_t first_index = hf_max(segment->header.base.index, recovery->checkpoint.index) + 1;
    uint64_t last_index = wal_table_at(recovery->table, place + 1)->header.base.index;
    struct wal_scanner scanner;
    enum hf_status status =
        wal_scanner_open(&scanner, &recovery->files->disk, segment, &recovery->window, err);
    if (status == HF_OK)
        status = wal_scanner_seek(&scanner, first_index, err);
    if (status == HF_OK)
        status = verify_through(&scanner, last_index, err);
    if (status == HF_NOT_FOUND)
        status = wal_scanner_report_damage(&scanner, scanner.index, err);
    wal_scanner_close(&scanner);
    return status;
}

/* Leaves the scanner where intact records end. Damage behind the checkpoint does not end them. */
static enum hf_status scan_to_end(struct wal_scanner *scanner, uint64_t checkpoint_index,
                                  struct hf_error *err)
{
    enum hf_status status = verify_through(scanner, UINT64_MAX, err);
    if (status == HF_NOT_FOUND && scanner->index <= checkpoint_index) {
        uint64_t index = scanner->index;
        uint64_t offset = scanner->offset;
        status = wal_scanner_seek(scanner, checkpoint_index + 1, err);
        if (status == HF_OK)
            status = verify_through(scanner, UINT64_MAX, err);
        else
            wal_scanner_jump(scanner, index, offset);
    }
    return status == HF_NOT_FOUND ? HF_OK : status;
}

/* What follows the last intact record is a torn tail, unless something shows it was synced. */
static enum hf_status judge_tail(const struct recovery *recovery, struct wal_scanner *scanner,
                                 struct hf_error *err)
{
    const struct wal_state *state = &recovery->files->state_file.state;
    uint64_t missing_index = hf_max(scanner->index, recovery->checkpoint.index + 1);
    if (state->newest_id == scanner->header.id && state->durable_index >= missing_index)
        return wal_scanner_report_damage(scanner, missing_index, err);
    enum hf_status status = wal_scanner_find_later_batch(scanner, missing_index, err);
    if (status == HF_OK)
        return wal_scanner_report_damage(scanner, missing_index, err);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

/* Sets the log's last index. Entries are judged only if the log is going to be kept. */
static enum hf_status recover_newest(struct recovery *recovery, bool judge, struct hf_error *err)
{
    struct wal_files *files = recovery->files;
    const struct wal_segment *segment = wal_table_newest(recovery->table);
    struct wal_scanner scanner;
    enum hf_status status =
        wal_scanner_open(&scanner, &files->disk, segment, &recovery->window, err);
    /* A process that was killed leaves records that are in the page cache alone. */
    if (status == HF_OK)
        status = wal_file_sync(&scanner.file, err);
    if (status == HF_OK)
        status = scan_to_end(&scanner, recovery->checkpoint.index, err);
    files->header = segment->header;
    files->oldest_id = wal_table_at(recovery->table, 0)->header.id;
    files->last_index = scanner.index - 1;
    if (status == HF_OK && judge)
        status = judge_tail(recovery, &scanner, err);
    wal_scanner_close(&scanner);
    return status;
}

static enum hf_status restart_at_checkpoint(struct recovery *recovery, struct hf_error *err)
{
    struct wal_files *files = recovery->files;
    struct wal_header header = {
        .id = files->header.id + 1,
        .salt = hf_random_id(),
        .base = recovery->checkpoint,
        .epoch = recovery->checkpoint.epoch,
        .restarts = true,
    };
    enum hf_status status = wal_files_start(files, &header, err);
    if (status != HF_OK)
        return status;
    wal_files_release(files, header.id);
    wal_table_add(recovery->table, (struct wal_segment){.header = header, .slot = files->slot});
    return wal_files_sync(files, err);
}

/* In place of the writes that end a recovery. */
static enum hf_status verify_the_rest(struct recovery *recovery, bool restarts,
                                      struct hf_error *err)
{
    struct wal_files *files = recovery->files;
    enum hf_status status = HF_OK;
    if (restarts)
        files->last_index = recovery->checkpoint.index;
    for (size_t place = 0; !restarts && status == HF_OK && place < wal_table_count(recovery->table);
         place++) {
        struct hf_wal_stretch stretch = wal_stretch_at(recovery->table, place, files->last_index);
        if (stretch.first_index <= stretch.last_index)
            status = wal_stretch_verify(&files->disk, &stretch, err);
    }
    if (status == HF_OK && files->state_file.has_damaged_copy)
        return hf_fail(err, HF_CORRUPT,
                       "one of the two copies in the file " WAL_STATE_NAME " is damaged");
    return status;
}

static enum hf_status recover_entries(struct recovery *recovery, struct hf_error *err)
{
    size_t count = wal_table_count(recovery->table);
    bool agrees = agrees_with_checkpoint(recovery);
    enum hf_status status = HF_OK;
    if (agrees) {
        size_t place = wal_table_find(recovery->table, recovery->checkpoint.index + 1);
        for (; place + 1 < count && status == HF_OK; place++)
            status = verify_older(recovery, place, err);
    }
    if (status == HF_OK && count > 0)
        status = recover_newest(recovery, agrees, err);
    if (status != HF_OK)
        return status;
    bool restarts = !agrees || recovery->files->last_index < recovery->checkpoint.index;
    if (recovery->files->disk.is_read_only)
        return verify_the_rest(recovery, restarts, err);
    if (restarts)
        return restart_at_checkpoint(recovery, err);
    status = wal_files_save_state(recovery->files, err);
    return status == HF_FULL ? HF_OK : status; /* The writer saves it when there is room. */
}

static enum hf_status recover(struct recovery *recovery, struct hf_error *err)
{
    /* The last process may have been killed between naming a file and syncing the name. */
    enum hf_status status = wal_disk_sync(&recovery->files->disk, err);
    if (status == HF_OK)
        status = read_headers(recovery, err);
    if (status == HF_OK)
        status = load_state(recovery, err);
    if (status == HF_OK)
        status = build_table(recovery, err);
    if (status == HF_OK)
        status = recover_entries(recovery, err);
    free(recovery->found);
    hf_buffer_free(&recovery->window);
    return status;
}

enum hf_status wal_recover(struct wal_files *files, struct hf_position checkpoint,
                           struct wal_table *table, struct hf_error *err)
{
    return recover(&(struct recovery){.files = files, .table = table, .checkpoint = checkpoint},
                   err);
}

enum hf_status hf_wal_inspect(const char *path, const struct hf_position *checkpoint,
                              uint64_t *last_index, struct hf_error *err)
{
    struct wal_table table = {0};
    struct wal_files files = {
        .disk = {.directory_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
                 .is_read_only = true},
        .state_file.file = WAL_CLOSED_FILE,
        .file = WAL_CLOSED_FILE,
    };
    if (files.disk.directory_fd < 0)
        return hf_fail_errno(err, HF_IO, "open %s", path);
    struct recovery recovery = {
        .files = &files, .table = &table, .lacks_checkpoint = checkpoint == NULL};
    if (checkpoint != NULL)
        recovery.checkpoint = *checkpoint;
    enum hf_status status = recover(&recovery, err);
    *last_index = files.last_index;
    wal_table_free(&table);
    wal_files_close(&files);
    return status;
}
