#include "replication/wal/writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    IDLE_AFTER_MS = 100,    /* Without a change, before the work that can wait is begun. */
    TRIM_INTERVAL_MS = 250, /* Between deletions of surplus files, while it is never idle. */
    SYNC_INTERVAL_MS = 5,   /* While writes are favoured. */
    RETRY_AFTER_MS = 100,   /* Of a write that found no room. */
};

struct wal_writer {
    pthread_t thread;
    void (*wake)(void *context);
    void *context;

    /* The thread's own. */
    struct wal_files *files;
    struct hf_buffer batch; /* Of struct wal_change. */
    uint64_t change_count;
    uint64_t next_sync_us;
    uint64_t next_trim_us;
    bool is_idle;
    bool is_tidy;

    /* Shared, under the mutex. */
    pthread_mutex_t mutex;
    pthread_cond_t has_work;
    struct hf_buffer queue;
    struct hf_buffer placements;
    struct wal_report report;
    struct hf_timings syncs;
    bool favours_writes;
    bool stopping;
    bool failed;
    struct hf_error failure;
};

static struct wal_mark current_mark(const struct wal_writer *writer)
{
    return (struct wal_mark){
        .change_count = writer->change_count,
        .appended_bytes = writer->files->appended_bytes,
        .last_index = writer->files->last_index,
    };
}

static void wake_owner(const struct wal_writer *writer)
{
    if (writer->wake != NULL)
        writer->wake(writer->context);
}

static bool owes_sync(const struct wal_writer *writer)
{
    return writer->report.synced.change_count < writer->change_count;
}

/* Returns true if the owner was waiting for that, and not for a sync. */
static bool publish_written(struct wal_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    struct wal_mark mark = current_mark(writer);
    bool is_news =
        writer->favours_writes && mark.appended_bytes > writer->report.written.appended_bytes;
    writer->report.written = mark;
    pthread_mutex_unlock(&writer->mutex);
    if (is_news)
        wake_owner(writer);
    return is_news;
}

static void publish_synced(struct wal_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    writer->report.written = writer->report.synced = current_mark(writer);
    pthread_mutex_unlock(&writer->mutex);
    wake_owner(writer);
}

static void publish_failure(struct wal_writer *writer, const struct hf_error *failure)
{
    pthread_mutex_lock(&writer->mutex);
    writer->failed = true;
    writer->failure = *failure;
    pthread_mutex_unlock(&writer->mutex);
    wake_owner(writer);
}

static void publish_room(struct wal_writer *writer, bool is_short)
{
    if (is_short == writer->report.is_short)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->report.is_short = is_short;
    pthread_mutex_unlock(&writer->mutex);
    wake_owner(writer);
}

static enum hf_status sync_and_time(struct wal_writer *writer, struct hf_error *err)
{
    bool has_entries = writer->files->unsynced;
    uint64_t begun_us = hf_clock_us();
    enum hf_status status = wal_files_sync(writer->files, err);
    uint64_t duration_us = hf_clock_us() - begun_us;
    pthread_mutex_lock(&writer->mutex);
    if (has_entries)
        hf_timings_add(&writer->syncs, duration_us);
    pthread_mutex_unlock(&writer->mutex);
    return status;
}

static void foresee_releases(struct wal_files *files, const struct hf_buffer *changes)
{
    const struct wal_change *change = (const void *)hf_buffer_data(changes);
    for (size_t i = 0; i < hf_buffer_size(changes) / sizeof(*change); i++) {
        if (change[i].kind == WAL_CHANGE_RELEASE)
            wal_files_foresee(files, change[i].oldest_id);
    }
}

static void look_ahead(void *context)
{
    struct wal_writer *writer = context;
    foresee_releases(writer->files, &writer->batch);
    pthread_mutex_lock(&writer->mutex);
    foresee_releases(writer->files, &writer->queue);
    pthread_mutex_unlock(&writer->mutex);
}

static bool wait_for_room(void *context)
{
    struct wal_writer *writer = context;
    publish_room(writer, true);
    struct timespec deadline = hf_wait_deadline(RETRY_AFTER_MS);
    pthread_mutex_lock(&writer->mutex);
    for (int result = 0; result != ETIMEDOUT && !writer->stopping;)
        result =
            pthread_cond_clockwait(&writer->has_work, &writer->mutex, CLOCK_MONOTONIC, &deadline);
    bool goes_on = !writer->stopping;
    pthread_mutex_unlock(&writer->mutex);
    return goes_on;
}

static enum hf_status start_segment(struct wal_writer *writer, const struct wal_header *header,
                                    struct hf_error *err)
{
    struct wal_files *files = writer->files;
    enum hf_status status = sync_and_time(writer, err);
    if (status != HF_OK)
        return status;
    /* A long batch shows progress at each segment, so that it is not taken for a stalled disk. */
    if (owes_sync(writer))
        publish_synced(writer);
    status = wal_files_start(files, header, err);
    if (status != HF_OK)
        return status;

    struct wal_placement placement = {header->id, files->slot, files->file.size};
    pthread_mutex_lock(&writer->mutex);
    hf_buffer_append(&writer->placements, hf_slice_of(&placement, sizeof(placement)));
    pthread_mutex_unlock(&writer->mutex);
    return HF_OK;
}

static enum hf_status carry_out(struct wal_writer *writer, const struct wal_change *change,
                                struct hf_error *err)
{
    switch (change->kind) {
    case WAL_CHANGE_START: return start_segment(writer, &change->header, err);
    case WAL_CHANGE_APPEND: return wal_files_append(writer->files, change->run, err);
    case WAL_CHANGE_VOTE: return wal_files_save_vote(writer->files, &change->vote, err);
    case WAL_CHANGE_ERRAND: return wal_files_run_errand(writer->files, change->errand, err);
    case WAL_CHANGE_RELEASE: wal_files_release(writer->files, change->oldest_id); break;
    case WAL_CHANGE_SPARES: writer->files->pool.spare_limit = change->spare_limit; break;
    }
    return HF_OK;
}

static enum hf_status commit_batch(struct wal_writer *writer, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    while (status == HF_OK && hf_buffer_size(&writer->batch) > 0) {
        status = carry_out(writer, (const void *)hf_buffer_data(&writer->batch), err);
        hf_buffer_consume(&writer->batch, sizeof(struct wal_change));
        writer->change_count++;
    }
    if (status == HF_OK)
        status = wal_files_write(writer->files, err);
    if (status != HF_OK)
        return status;
    uint64_t now_us = hf_clock_us();
    if (publish_written(writer) && now_us < writer->next_sync_us)
        return HF_OK;
    writer->next_sync_us = now_us + SYNC_INTERVAL_MS * HF_US_PER_MS;
    status = sync_and_time(writer, err);
    if (status == HF_OK)
        publish_synced(writer);
    return status;
}

static enum hf_status trim_if_due(struct wal_writer *writer, struct hf_error *err)
{
    uint64_t now_us = hf_clock_us();
    if (now_us < writer->next_trim_us)
        return HF_OK;
    writer->next_trim_us = now_us + TRIM_INTERVAL_MS * HF_US_PER_MS;
    return wal_files_trim(writer->files, err);
}

/* Waits until there is a batch, or it is time to sync or tidy. Returns false when it is time to
 * stop. */
static bool await_work(struct wal_writer *writer)
{
    struct timespec deadline =
        hf_wait_deadline(owes_sync(writer) ? SYNC_INTERVAL_MS : IDLE_AFTER_MS);
    hf_pulse_rest(&writer->files->pulse);
    pthread_mutex_lock(&writer->mutex);
    while (hf_buffer_size(&writer->queue) == 0 && !writer->stopping) {
        if (writer->is_tidy)
            pthread_cond_wait(&writer->has_work, &writer->mutex);
        else if (writer->is_idle)
            break;
        else
            writer->is_idle = pthread_cond_clockwait(&writer->has_work, &writer->mutex,
                                                     CLOCK_MONOTONIC, &deadline) == ETIMEDOUT;
    }
    struct hf_buffer emptied = writer->batch;
    writer->batch = writer->queue;
    writer->queue = emptied;
    bool goes_on = !writer->stopping || hf_buffer_size(&writer->batch) > 0 || owes_sync(writer);
    pthread_mutex_unlock(&writer->mutex);
    hf_pulse_beat(&writer->files->pulse);
    return goes_on;
}

static enum hf_status work(struct wal_writer *writer, struct hf_error *err)
{
    if (hf_buffer_size(&writer->batch) == 0 && !owes_sync(writer)) {
        enum hf_status status = wal_files_tidy(writer->files, err);
        writer->is_tidy = status == HF_NOT_FOUND;
        writer->is_idle = status != HF_FULL; /* So that it pauses before the next try. */
        return writer->is_tidy || status == HF_FULL ? HF_OK : status;
    }
    writer->is_idle = writer->is_tidy = false;
    enum hf_status status = commit_batch(writer, err);
    return status == HF_OK ? trim_if_due(writer, err) : status;
}

static void *run_writer(void *argument)
{
    struct wal_writer *writer = argument;
    struct hf_error failure;
    enum hf_status status = HF_OK;
    pthread_setname_np(pthread_self(), "log writer");
    writer->files->waiter = (struct wal_waiter){look_ahead, wait_for_room, writer};
    while (status == HF_OK && await_work(writer)) {
        status = work(writer, &failure);
        publish_room(writer, wal_pool_is_spent(&writer->files->pool));
    }
    if (status == HF_OK)
        status = wal_files_save_state(writer->files, &failure);
    if (status != HF_OK)
        publish_failure(writer, &failure);
    return NULL;
}

static void free_writer(struct wal_writer *writer)
{
    pthread_cond_destroy(&writer->has_work);
    pthread_mutex_destroy(&writer->mutex);
    hf_buffer_free(&writer->batch);
    hf_buffer_free(&writer->queue);
    hf_buffer_free(&writer->placements);
    free(writer);
}

enum hf_status wal_writer_start(struct wal_files *files, const struct hf_wal_options *options,
                                struct wal_writer **writer, struct hf_error *err)
{
    struct wal_writer *started = hf_alloc(sizeof(*started));
    started->wake = options->wake;
    started->context = options->context;
    started->files = files;
    started->report.written = started->report.synced = current_mark(started);
    pthread_mutex_init(&started->mutex, NULL);
    pthread_cond_init(&started->has_work, NULL);
    int error = pthread_create(&started->thread, NULL, run_writer, started);
    if (error != 0) {
        free_writer(started);
        errno = error;
        return hf_fail_errno(err, HF_IO, "start the writer thread");
    }
    *writer = started;
    return HF_OK;
}

void wal_writer_stop(struct wal_writer *writer)
{
    if (writer == NULL)
        return;
    pthread_mutex_lock(&writer->mutex);
    writer->stopping = true;
    pthread_mutex_unlock(&writer->mutex);
    pthread_cond_signal(&writer->has_work);
    pthread_join(writer->thread, NULL);
    free_writer(writer);
}

void wal_writer_submit(struct wal_writer *writer, struct hf_slice changes)
{
    pthread_mutex_lock(&writer->mutex);
    hf_buffer_append(&writer->queue, changes);
    pthread_mutex_unlock(&writer->mutex);
    pthread_cond_signal(&writer->has_work);
}

void wal_writer_favour_writes(struct wal_writer *writer, bool wanted)
{
    pthread_mutex_lock(&writer->mutex);
    writer->favours_writes = wanted;
    pthread_mutex_unlock(&writer->mutex);
}

struct hf_timings wal_writer_sync_timings(struct wal_writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    struct hf_timings syncs = writer->syncs;
    pthread_mutex_unlock(&writer->mutex);
    return syncs;
}

enum hf_status wal_writer_poll(struct wal_writer *writer, struct wal_report *report,
                               struct hf_buffer *placements, struct hf_error *err)
{
    pthread_mutex_lock(&writer->mutex);
    *report = writer->report;
    hf_buffer_append(placements, hf_buffer_view(&writer->placements));
    hf_buffer_clear(&writer->placements);
    enum hf_status status =
        writer->failed ? hf_fail(err, HF_IO, "%s", writer->failure.message) : HF_OK;
    pthread_mutex_unlock(&writer->mutex);
    return status;
}
