/* The log as its owner's thread sees it. That thread decides everything, segment boundaries
 * included, and keeps the table and the tail to itself; the writer only carries decisions out.
 *
 *   wal.c --changes--> writer.c --> files.c --> pool.c, state_file.c --> disk.c
 *     +--> tail.c (new entries), reader.c --> scanner.c (old ones) -------^
 */
#include "replication/wal/wal.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "replication/wal/reader.h"
#include "replication/wal/recovery.h"
#include "replication/wal/stretch.h"
#include "replication/wal/tail.h"
#include "replication/wal/writer.h"

struct hf_wal {
    char *path;
    size_t segment_size;
    size_t spare_limit;
    bool economises;
    struct hf_wal_vote recovered_vote;
    struct hf_buffer recovered_epochs; /* Of struct hf_position. */

    struct wal_table table;
    struct wal_tail tail;
    struct wal_reader reader;
    struct hf_position base;
    struct hf_position last;
    uint64_t oldest_id;     /* The writer has been told to release the segments before it. */
    uint64_t segment_bytes; /* At most this much of the newest is used. 0 if it takes no more. */
    uint64_t damaged_index; /* An entry that could not be read, or 0. */

    struct wal_files files; /* The writer's. */
    struct wal_writer *writer;
    struct hf_buffer unflushed; /* Of struct wal_change. */
    struct hf_buffer placements;
    uint64_t change_count;
    uint64_t changes_to_last_cut;  /* Until these are done, the writer's indexes are outdated. */
    uint64_t changes_to_last_vote; /* Until these are synced, the vote is not saved. */
    uint64_t written_bytes;
    struct hf_wal_progress progress;
};

static void adopt_recovered(struct hf_wal *wal)
{
    if (wal->files.state_file.has_damaged_copy)
        hf_log_warning("the log in %s: one copy of its state was damaged, and is written again",
                       wal->path);
    wal->recovered_vote = wal->files.state_file.state.vote;
    wal->oldest_id = wal->files.oldest_id;
    wal->base = wal->last = wal_table_at(&wal->table, 0)->header.base;
    for (size_t place = 0; place < wal_table_count(&wal->table); place++) {
        const struct wal_header *header = &wal_table_at(&wal->table, place)->header;
        uint64_t last_index = wal_table_last_index(&wal->table, place, wal->files.last_index);
        if (last_index == header->base.index)
            continue;
        struct hf_position first = {header->epoch, header->base.index + 1};
        if (place == 0 || header->epoch != wal->last.epoch)
            hf_buffer_append(&wal->recovered_epochs, hf_slice_of(&first, sizeof(first)));
        wal->last = (struct hf_position){header->epoch, last_index};
    }
    wal->progress.written_index = wal->progress.synced_index = wal->last.index;
    wal_tail_restart(&wal->tail, wal->last.index + 1);
}

enum hf_status hf_wal_open(const struct hf_wal_options *options, struct hf_wal **wal,
                           struct hf_error *err)
{
    struct hf_wal *opened = hf_alloc(sizeof(*opened));
    size_t path_size = strlen(options->path) + 1;
    opened->path = memcpy(hf_alloc(path_size), options->path, path_size);
    opened->segment_size = options->segment_size;
    opened->spare_limit = options->spare_limit;
    wal_tail_init(&opened->tail, 1);

    enum hf_status status = wal_files_open(&opened->files, options, err);
    if (status == HF_OK)
        status = wal_recover(&opened->files, options->checkpoint, &opened->table, err);
    if (status == HF_OK) {
        adopt_recovered(opened);
        status = wal_writer_start(&opened->files, options, &opened->writer, err);
    }
    if (status != HF_OK) {
        hf_error_wrap(err, "the log in %s", options->path);
        hf_wal_close(opened);
        return status;
    }
    *wal = opened;
    return HF_OK;
}

void hf_wal_close(struct hf_wal *wal)
{
    if (wal == NULL)
        return;
    hf_wal_flush(wal);
    wal_writer_stop(wal->writer);
    wal_files_close(&wal->files);
    wal_reader_reset(&wal->reader);
    wal_tail_free(&wal->tail);
    wal_table_free(&wal->table);
    hf_buffer_free(&wal->placements);
    hf_buffer_free(&wal->unflushed);
    hf_buffer_free(&wal->recovered_epochs);
    free(wal->path);
    free(wal);
}

struct hf_position hf_wal_base(const struct hf_wal *wal)
{
    return wal->base;
}

uint64_t hf_wal_last_index(const struct hf_wal *wal)
{
    return wal->last.index;
}

struct hf_wal_vote hf_wal_recovered_vote(const struct hf_wal *wal)
{
    return wal->recovered_vote;
}

const struct hf_position *hf_wal_recovered_epochs(const struct hf_wal *wal, size_t *count)
{
    *count = hf_buffer_size(&wal->recovered_epochs) / sizeof(struct hf_position);
    return (const void *)hf_buffer_data(&wal->recovered_epochs);
}

static void queue(struct hf_wal *wal, struct wal_change change)
{
    hf_buffer_append(&wal->unflushed, hf_slice_of(&change, sizeof(change)));
    wal->change_count++;
}

/* Has the writer release the segments that the table no longer begins with. */
static void queue_release(struct hf_wal *wal)
{
    uint64_t oldest_id = wal_table_at(&wal->table, 0)->header.id;
    if (oldest_id != wal->oldest_id)
        queue(wal, (struct wal_change){.kind = WAL_CHANGE_RELEASE, .oldest_id = oldest_id});
    wal->oldest_id = oldest_id;
}

static void start_segment(struct hf_wal *wal, uint64_t epoch, bool restarts)
{
    struct wal_header header = {
        .id = wal_table_newest(&wal->table)->header.id + 1,
        .salt = hf_random_id(),
        .base = wal->last,
        .epoch = epoch,
        .restarts = restarts,
    };
    wal->segment_bytes = WAL_HEADER_SIZE;
    wal_table_add(&wal->table, (struct wal_segment){.header = header, .size = WAL_HEADER_SIZE});
    queue(wal, (struct wal_change){.kind = WAL_CHANGE_START, .header = header});
    queue_release(wal);
}

static bool fits_newest_segment(const struct hf_wal *wal, uint64_t epoch, size_t entry_size)
{
    if (wal->segment_bytes == 0 || wal_table_newest(&wal->table)->header.epoch != epoch)
        return false;
    return wal->segment_bytes == WAL_HEADER_SIZE ||
           wal->segment_bytes + WAL_MARKER_SIZE + WAL_CHECKSUM_SIZE + entry_size <=
               wal->segment_size;
}

/* Adds an entry to the newest unflushed change, if that is a run that ends where it begins. */
static bool extend_queued_run(struct hf_wal *wal, struct hf_slice entry)
{
    size_t count = hf_buffer_size(&wal->unflushed) / sizeof(struct wal_change);
    if (count == 0)
        return false;
    struct wal_change *newest =
        (struct wal_change *)(void *)hf_buffer_data(&wal->unflushed) + (count - 1);
    if (newest->kind != WAL_CHANGE_APPEND || newest->run.data + newest->run.size != entry.data)
        return false;
    newest->run.size += entry.size;
    return true;
}

static void append_entry(struct hf_wal *wal, struct hf_position position, struct hf_slice entry)
{
    HF_ASSERT(position.index == wal->last.index + 1);
    if (!fits_newest_segment(wal, position.epoch, entry.size))
        start_segment(wal, position.epoch, false);

    struct hf_slice copy = wal_tail_append(&wal->tail, position.index, entry);
    if (!extend_queued_run(wal, copy)) {
        queue(wal, (struct wal_change){.kind = WAL_CHANGE_APPEND, .run = copy});
        wal->segment_bytes += WAL_MARKER_SIZE; /* Any change may turn out to begin a batch. */
    }
    wal->segment_bytes += WAL_CHECKSUM_SIZE + entry.size;
    struct wal_segment *segment = wal_table_newest(&wal->table);
    segment->size = hf_max(segment->size, wal->segment_bytes);
    wal->last = position;
}

void hf_wal_append(struct hf_wal *wal, struct hf_slice run)
{
    while (run.size > 0) {
        struct hf_position position;
        struct hf_slice entry = wal_take_entry(&run, &position);
        append_entry(wal, position, entry);
    }
}

/* Makes the log go on from `position`, in a segment that supersedes whatever came after it. */
static void resume_after(struct hf_wal *wal, struct hf_position position, bool restarts)
{
    wal->last = position;
    wal->damaged_index = 0;
    wal_reader_reset(&wal->reader);
    start_segment(wal, position.epoch, restarts);
    wal->changes_to_last_cut = wal->change_count;
}

void hf_wal_cut(struct hf_wal *wal, struct hf_position last_kept)
{
    HF_ASSERT(last_kept.index >= wal->base.index && last_kept.index <= wal->last.index);
    if (last_kept.index == wal->last.index)
        return;
    wal_tail_cut(&wal->tail, last_kept.index + 1);
    resume_after(wal, last_kept, false);
    wal->progress.written_index = hf_min(wal->progress.written_index, last_kept.index);
    wal->progress.synced_index = hf_min(wal->progress.synced_index, last_kept.index);
}

void hf_wal_restart(struct hf_wal *wal, struct hf_position base)
{
    wal_tail_restart(&wal->tail, base.index + 1);
    resume_after(wal, base, true);
    wal->base = base;
    wal->progress.written_index = wal->progress.synced_index = base.index;
}

void hf_wal_save_vote(struct hf_wal *wal, const struct hf_wal_vote *vote)
{
    HF_ASSERT(memchr(vote->member, '\0', sizeof(vote->member)) != NULL);
    queue(wal, (struct wal_change){.kind = WAL_CHANGE_VOTE, .vote = *vote});
    wal->changes_to_last_vote = wal->change_count;
}

void hf_wal_interpose(struct hf_wal *wal, struct hf_wal_errand errand)
{
    queue(wal, (struct wal_change){.kind = WAL_CHANGE_ERRAND, .errand = errand});
}

void hf_wal_flush(struct hf_wal *wal)
{
    if (hf_buffer_size(&wal->unflushed) == 0)
        return;
    wal_writer_submit(wal->writer, hf_buffer_view(&wal->unflushed));
    hf_buffer_clear(&wal->unflushed);
}

void hf_wal_favour_writes(struct hf_wal *wal, bool wanted)
{
    wal_writer_favour_writes(wal->writer, wanted);
}

/* A damaged entry may share its segment with entries that are still needed, so the base moves into
 * the segment, past as much of it as the checkpoint covers. */
static void disown_damage(struct hf_wal *wal, uint64_t checkpoint_index)
{
    if (wal->damaged_index <= wal->base.index || wal->damaged_index > checkpoint_index)
        return;
    size_t place = wal_table_find(&wal->table, wal->damaged_index);
    uint64_t last_index = wal_table_last_index(&wal->table, place, wal->last.index);
    wal->base.epoch = wal_table_at(&wal->table, place)->header.epoch;
    wal->base.index = hf_min(last_index, checkpoint_index);
}

void hf_wal_release(struct hf_wal *wal, uint64_t checkpoint_index, uint64_t unwanted_index,
                    uint64_t retain_bytes)
{
    struct wal_table *table = &wal->table;
    disown_damage(wal, checkpoint_index);
    unwanted_index = hf_max(unwanted_index, wal->base.index);

    size_t behind_count = wal_table_find(table, hf_min(checkpoint_index, wal->last.index) + 1);
    uint64_t end_bytes = wal_table_at(table, behind_count)->bytes_before;
    for (; behind_count > 0; behind_count--) {
        bool is_wanted = wal_table_at(table, 1)->header.base.index > unwanted_index;
        if (is_wanted && end_bytes - wal_table_at(table, 0)->bytes_before <= retain_bytes)
            break;
        wal_table_drop_oldest(table);
        queue_release(wal); /* One by one: a writer that waits for room can take only some. */
    }
    if (wal_table_at(table, 0)->header.base.index > wal->base.index)
        wal->base = wal_table_at(table, 0)->header.base;
    queue_release(wal);
}

void hf_wal_economise(struct hf_wal *wal, bool wanted)
{
    if (wanted != wal->economises)
        queue(wal, (struct wal_change){.kind = WAL_CHANGE_SPARES,
                                       .spare_limit = wanted ? 0 : wal->spare_limit});
    wal->economises = wanted;
}

static void note_placements(struct hf_wal *wal)
{
    while (hf_buffer_size(&wal->placements) > 0) {
        const struct wal_placement *placed = (const void *)hf_buffer_data(&wal->placements);
        wal_table_set_file(&wal->table, placed->segment_id, placed->slot, placed->file_size);
        hf_buffer_consume(&wal->placements, sizeof(*placed));
    }
}

enum hf_status hf_wal_poll(struct hf_wal *wal, struct hf_wal_progress *progress,
                           struct hf_error *err)
{
    struct wal_report report;
    enum hf_status status = wal_writer_poll(wal->writer, &report, &wal->placements, err);
    if (status != HF_OK)
        hf_error_wrap(err, "the log in %s", wal->path);

    note_placements(wal);
    wal->written_bytes = report.written.appended_bytes;
    wal_tail_trim(&wal->tail, wal->written_bytes);
    if (report.written.change_count >= wal->changes_to_last_cut)
        wal->progress.written_index = report.written.last_index;
    if (report.synced.change_count >= wal->changes_to_last_cut)
        wal->progress.synced_index = report.synced.last_index;
    wal->progress.vote_saved = report.synced.change_count >= wal->changes_to_last_vote;
    wal->progress.is_short = report.is_short;
    *progress = wal->progress;
    return status;
}

struct hf_timings hf_wal_sync_timings(const struct hf_wal *wal)
{
    return wal_writer_sync_timings(wal->writer);
}

uint64_t hf_wal_pulse(const struct hf_wal *wal)
{
    return hf_pulse_read(&wal->files.pulse);
}

size_t hf_wal_backlog(const struct hf_wal *wal)
{
    return wal->tail.appended_bytes - wal->written_bytes;
}

enum hf_status hf_wal_read(struct hf_wal *wal, struct hf_wal_cursor *cursor, uint64_t first_index,
                           size_t byte_limit, struct hf_slice *run, struct hf_error *err)
{
    HF_ASSERT(first_index > wal->base.index && first_index <= wal->last.index);
    if (first_index >= wal->tail.first_index) {
        *run = wal_tail_read(&wal->tail, first_index, byte_limit);
        return HF_OK;
    }
    size_t place = wal_table_find(&wal->table, first_index);
    struct wal_read_request request = {
        .segment = wal_table_at(&wal->table, place),
        .first_index = first_index,
        .last_index = hf_min(wal_table_last_index(&wal->table, place, wal->last.index),
                             wal->tail.first_index - 1),
        .byte_limit = byte_limit,
    };
    enum hf_status status =
        wal_reader_read(&wal->reader, &wal->files.disk, &request, cursor, run, err);
    if (status == HF_CORRUPT)
        wal->damaged_index = first_index;
    if (status != HF_OK)
        hf_error_wrap(err, "the log in %s", wal->path);
    return status;
}

bool hf_wal_find_stretch(const struct hf_wal *wal, uint64_t index, struct hf_wal_stretch *stretch)
{
    index = hf_max(index, wal->base.index + 1);
    if (index > wal->progress.synced_index)
        return false;
    *stretch =
        wal_stretch_at(&wal->table, wal_table_find(&wal->table, index), wal->progress.synced_index);
    stretch->first_index = index;
    return true;
}

enum hf_status hf_wal_verify(const struct hf_wal *wal, struct hf_wal_stretch *stretch,
                             struct hf_error *err)
{
    enum hf_status status = wal_stretch_verify(&wal->files.disk, stretch, err);
    if (status != HF_OK)
        hf_error_wrap(err, "the log in %s", wal->path);
    return status;
}

/* One sound copy will do: the other may be being written, and if not, soon will be. */
enum hf_status hf_wal_verify_vote(const struct hf_wal *wal, struct hf_error *err)
{
    struct wal_state_file file;
    enum hf_status status = wal_state_file_peek(&wal->files.disk, &file, err);
    wal_state_file_close(&file);
    if (status != HF_OK)
        hf_error_wrap(err, "the log in %s", wal->path);
    return status == HF_NOT_FOUND ? HF_CORRUPT : status;
}

bool hf_wal_confirm_damage(struct hf_wal *wal, const struct hf_wal_stretch *stretch)
{
    uint64_t index = stretch->damaged_index;
    if (index <= wal->base.index || index > wal->last.index ||
        wal_table_at(&wal->table, wal_table_find(&wal->table, index))->header.id !=
            stretch->segment_id)
        return false;
    wal->damaged_index = index;
    return true;
}
