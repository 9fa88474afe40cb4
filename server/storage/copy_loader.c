#include "server/storage/copy_loader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "server/storage/census.h"
#include "server/storage/copy_format.h"
#include "server/storage/writer.h"

#define QUEUE_LIMIT (8 * HF_MIB)

struct hf_copy_loader {
    const struct hf_directory *directory;
    uint64_t size;
    struct hf_waker waker;
    pthread_t thread;
    bool started;
    atomic_bool done;

    /* Under the mutex, though the store may read `supplied`, which only it writes. */
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct hf_buffer queue;
    uint64_t supplied;
    uint64_t checkpoint_index;
    bool abandoned;

    /* The thread's, until it is done. */
    struct hf_copy_loader *predecessor;
    struct hf_buffer spare; /* Changes places with the queue. */
    struct hf_buffer input;
    uint64_t taken;
    uint64_t checksum; /* Of the last frame. */
    struct hf_census census;
    struct hf_disk *disk;
    struct hf_fault fault;
};

static void damaged(struct hf_copy_loader *loader, const char *symptom)
{
    hf_fault_set(&loader->fault, HF_CORRUPT, "the copy is damaged: %s", symptom);
}

static void await_input(struct hf_copy_loader *loader)
{
    pthread_mutex_lock(&loader->mutex);
    while (hf_buffer_size(&loader->queue) == 0 && !loader->abandoned)
        pthread_cond_wait(&loader->changed, &loader->mutex);
    if (loader->abandoned)
        hf_fault_set(&loader->fault, HF_UNAVAILABLE, "the copy was abandoned");
    struct hf_buffer arrived = loader->queue;
    loader->queue = loader->spare;
    pthread_mutex_unlock(&loader->mutex);

    if (hf_buffer_size(&arrived) >= QUEUE_LIMIT)
        hf_wake(loader->waker);
    hf_buffer_append(&loader->input, hf_buffer_view(&arrived));
    hf_buffer_clear(&arrived);
    loader->spare = arrived;
}

/* The next bytes, borrowed until the next call; none after a fault. */
static struct hf_slice take(struct hf_copy_loader *loader, size_t size)
{
    if (size > loader->size - loader->taken)
        damaged(loader, "it ends too soon");
    while (!hf_faulted(&loader->fault) && hf_buffer_size(&loader->input) < size)
        await_input(loader);
    if (hf_faulted(&loader->fault))
        return (struct hf_slice){0};
    struct hf_slice bytes = hf_slice_of(hf_buffer_data(&loader->input), size);
    hf_buffer_consume(&loader->input, size);
    loader->taken += size;
    return bytes;
}

/* Empty at the end, and after a fault. */
static struct hf_slice take_frame(struct hf_copy_loader *loader)
{
    const char *head = take(loader, HF_COPY_FRAME_HEAD_SIZE).data;
    if (head == NULL)
        return (struct hf_slice){0};
    size_t size = hf_load_u32(head);
    uint64_t checksum = hf_load_u64(head + sizeof(uint32_t));
    if (size > HF_COPY_FRAME_LIMIT)
        damaged(loader, "a frame is too long");
    struct hf_slice frame = take(loader, size);
    if (checksum != hf_copy_checksum(frame, loader->checksum))
        damaged(loader, "a frame fails its checksum");
    loader->checksum = checksum;
    return hf_faulted(&loader->fault) ? (struct hf_slice){0} : frame;
}

static void check_against_store(struct hf_copy_loader *loader, uint64_t index)
{
    pthread_mutex_lock(&loader->mutex);
    if (loader->supplied > loader->size)
        damaged(loader, "it is longer than was announced");
    if (index <= loader->checkpoint_index)
        hf_fault_set(&loader->fault, HF_CONFLICT,
                     "the copy is of entry %" PRIu64 ", no newer than this member's checkpoint at "
                     "%" PRIu64,
                     index, loader->checkpoint_index);
    pthread_mutex_unlock(&loader->mutex);
}

static void load_summary(struct hf_copy_loader *loader, struct hf_disk_state *state)
{
    uint32_t format = hf_copy_check_header(take(loader, HF_COPY_HEADER_SIZE), &loader->fault);
    struct hf_reader reader = {.rest = take_frame(loader)};
    hf_summary_take(&reader, format, &state->summary);
    if (reader.overrun || reader.rest.size > 0)
        damaged(loader, "its summary is malformed");
    state->target_index = state->summary.position.index;
}

static void load_items(struct hf_copy_loader *loader, struct hf_writer *writer,
                       struct hf_slice frame)
{
    const struct hf_summary *summary = &writer->state.summary;
    struct hf_reader reader = {.rest = frame};
    while (reader.rest.size > 0 && !hf_faulted(&loader->fault)) {
        struct hf_stored_key room;
        struct hf_row row;
        if (!hf_copy_take_item(&reader, &room, &row))
            damaged(loader, "an item is malformed");
        else if (!hf_census_wants(&loader->census, summary, hf_stored_key_generation(row.stored)))
            damaged(loader, "a key belongs to no database");
        else if (!hf_writer_append(writer, &row))
            damaged(loader, "its keys are out of order");
        else
            hf_census_add(&loader->census, summary, &row);
    }
}

/* Once installed, a wrong count would pass for damage to this member's own disk. */
static void check_counts(struct hf_copy_loader *loader, const struct hf_summary *summary)
{
    const char *symptom = hf_census_end(&loader->census, summary);
    if (symptom != NULL)
        damaged(loader, symptom);
}

static void load(struct hf_copy_loader *loader)
{
    struct hf_writer writer;
    hf_writer_open(&writer, loader->disk, &loader->fault);
    load_summary(loader, &writer.state);
    check_against_store(loader, writer.state.target_index);
    for (struct hf_slice frame; (frame = take_frame(loader)).size > 0;) {
        load_items(loader, &writer, frame);
        /* Nobody reads this file yet. Syncing as it grows spares the log one long stall. */
        if (hf_writer_is_due(&writer))
            hf_writer_commit(&writer);
    }
    if (loader->taken < loader->size)
        damaged(loader, "bytes follow its end");
    check_counts(loader, &writer.state.summary);
    hf_writer_commit(&writer);
    /* The store checkpoints until it has supplied the last byte. */
    check_against_store(loader, writer.state.target_index);
    hf_writer_close(&writer);
}

static void conclude(struct hf_copy_loader *loader)
{
    hf_buffer_free(&loader->spare);
    hf_buffer_free(&loader->input);
    pthread_mutex_lock(&loader->mutex);
    hf_buffer_free(&loader->queue);
    atomic_store(&loader->done, true);
    pthread_mutex_unlock(&loader->mutex);
    hf_wake(loader->waker);
}

/* An abandoned loader never had the last byte, so it installed nothing. */
static void await_predecessor(struct hf_copy_loader *loader)
{
    if (loader->predecessor != NULL)
        hf_disk_release(hf_copy_loader_finish(loader->predecessor, NULL, NULL));
}

static void *run(void *argument)
{
    struct hf_copy_loader *loader = argument;
    await_predecessor(loader);
    hf_disk_check_room(loader->directory, hf_room_to_load_copy(loader->size), &loader->fault);
    if (!hf_faulted(&loader->fault))
        loader->disk = hf_disk_create_incoming(loader->directory, &loader->fault);
    if (loader->disk != NULL)
        load(loader);
    if (!hf_faulted(&loader->fault))
        hf_disk_install_incoming(loader->directory, &loader->fault);
    if (hf_faulted(&loader->fault)) {
        hf_disk_release(loader->disk);
        loader->disk = NULL;
        hf_disk_remove_incoming(loader->directory);
    }
    conclude(loader);
    return NULL;
}

struct hf_copy_loader *hf_copy_loader_start(const struct hf_directory *directory, uint64_t size,
                                            struct hf_copy_loader *abandoned, struct hf_waker waker)
{
    struct hf_copy_loader *loader = hf_alloc(sizeof(*loader));
    loader->directory = directory;
    loader->size = size;
    loader->predecessor = abandoned;
    loader->waker = waker;
    pthread_mutex_init(&loader->mutex, NULL);
    pthread_cond_init(&loader->changed, NULL);
    loader->started = hf_thread_start(&loader->thread, "copy-loader", run, loader, &loader->fault);
    if (!loader->started) {
        await_predecessor(loader);
        conclude(loader);
    }
    return loader;
}

void hf_copy_loader_supply(struct hf_copy_loader *loader, struct hf_slice bytes,
                           uint64_t checkpoint_index)
{
    pthread_mutex_lock(&loader->mutex);
    if (!hf_copy_loader_is_done(loader))
        hf_buffer_append(&loader->queue, bytes);
    loader->supplied += bytes.size;
    loader->checkpoint_index = checkpoint_index;
    pthread_mutex_unlock(&loader->mutex);
    pthread_cond_signal(&loader->changed);
}

bool hf_copy_loader_has_all(const struct hf_copy_loader *loader)
{
    return loader->supplied >= loader->size;
}

bool hf_copy_loader_is_full(struct hf_copy_loader *loader)
{
    pthread_mutex_lock(&loader->mutex);
    bool full = hf_buffer_size(&loader->queue) >= QUEUE_LIMIT;
    pthread_mutex_unlock(&loader->mutex);
    return full;
}

bool hf_copy_loader_is_done(const struct hf_copy_loader *loader)
{
    return atomic_load(&loader->done);
}

void hf_copy_loader_abandon(struct hf_copy_loader *loader)
{
    pthread_mutex_lock(&loader->mutex);
    loader->abandoned = true;
    pthread_mutex_unlock(&loader->mutex);
    pthread_cond_signal(&loader->changed);
}

struct hf_disk *hf_copy_loader_finish(struct hf_copy_loader *loader, struct hf_fault *store_fault,
                                      struct hf_error *err)
{
    if (loader->started)
        pthread_join(loader->thread, NULL);
    if (hf_fault_report(&loader->fault, err) == HF_IO && store_fault != NULL)
        *store_fault = loader->fault;
    struct hf_disk *disk = loader->disk;
    pthread_cond_destroy(&loader->changed);
    pthread_mutex_destroy(&loader->mutex);
    free(loader);
    return disk;
}
