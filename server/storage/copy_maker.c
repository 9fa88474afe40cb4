#include "server/storage/copy_maker.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "server/storage/contents.h"
#include "server/storage/copy_format.h"

struct hf_copy_maker {
    const struct hf_directory *directory;
    struct hf_waker waker;
    pthread_t thread;
    bool started;
    atomic_bool stop;
    atomic_bool done;

    /* The thread's, until it is done. */
    struct hf_view view;
    struct hf_fault fault;
    struct hf_copy_file file;
    struct hf_buffer frame;
    uint64_t checksum; /* Of the last frame. */
};

static void create_file(struct hf_copy_maker *maker)
{
    int directory_fd = maker->directory->fd;
    int flags = O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC;
    maker->file.fd = openat(directory_fd, HF_OUTGOING_FILE, flags, 0600);
    if (maker->file.fd < 0 || unlinkat(directory_fd, HF_OUTGOING_FILE, 0) != 0)
        hf_fault_set_errno(&maker->fault, "create " HF_OUTGOING_FILE);
}

static void write_bytes(struct hf_copy_maker *maker, struct hf_slice bytes)
{
    struct hf_fault *fault = &maker->fault;
    if (!hf_faulted(fault))
        fault->status = hf_file_write_at(maker->file.fd, HF_OUTGOING_FILE, bytes, maker->file.size,
                                         &fault->error);
    maker->file.size += bytes.size;
}

static void write_frame(struct hf_copy_maker *maker)
{
    struct hf_slice frame = hf_buffer_view(&maker->frame);
    maker->checksum = hf_copy_checksum(frame, maker->checksum);
    char head[HF_COPY_FRAME_HEAD_SIZE];
    hf_store_u32(head, (uint32_t)frame.size);
    hf_store_u64(head + sizeof(uint32_t), maker->checksum);
    write_bytes(maker, hf_slice_of(head, sizeof(head)));
    write_bytes(maker, frame);
    hf_buffer_clear(&maker->frame);
    if (atomic_load(&maker->stop))
        hf_fault_set(&maker->fault, HF_UNAVAILABLE, "the copy was abandoned");
}

static void write_item(void *context, const struct hf_row *row)
{
    struct hf_copy_maker *maker = context;
    hf_copy_put_item(&maker->frame, row);
    if (hf_buffer_size(&maker->frame) >= HF_COPY_FRAME_SIZE)
        write_frame(maker);
}

_Static_assert((int)HF_COPY_FORMAT == (int)HF_STORE_FORMAT_NEWER, "a copy has its store's format");

static void write_copy(struct hf_copy_maker *maker)
{
    struct hf_disk_state state = {0};
    hf_disk_load_state(maker->view.disk, maker->view.txn, &state, &maker->fault);
    maker->file.format = state.summary.format;
    maker->file.index = state.summary.position.index;
    maker->file.epoch = state.summary.position.epoch;
    for (unsigned i = 0; i < HF_DATABASE_COUNT; i++)
        maker->file.key_count += state.summary.databases[i].count;
    maker->file.session_count = state.summary.databases[HF_SHELF_SESSIONS].count;
    HF_ASSERT(hf_faulted(&maker->fault) || state.target_index == maker->file.index);

    /* A copy that filled the disk would make the primary refuse writes, for a secondary's sake. */
    hf_disk_check_room(maker->directory, hf_room_to_make_copy(state.live_size), &maker->fault);
    create_file(maker);
    hf_copy_put_header(&maker->frame, state.summary.format);
    write_bytes(maker, hf_buffer_view(&maker->frame));
    hf_buffer_clear(&maker->frame);
    hf_summary_put(&maker->frame, &state.summary);
    write_frame(maker);
    hf_contents_walk(&maker->view, &state.summary, write_item, maker);
    if (hf_buffer_size(&maker->frame) > 0)
        write_frame(maker);
    write_frame(maker);
    hf_summary_free(&state.summary);
}

static void conclude(struct hf_copy_maker *maker)
{
    hf_view_close(&maker->view);
    hf_disk_release(maker->view.disk);
    hf_buffer_free(&maker->frame);
    if (hf_faulted(&maker->fault) && maker->file.fd >= 0)
        close(maker->file.fd);
    atomic_store(&maker->done, true);
    hf_wake(maker->waker);
}

static void *run(void *maker)
{
    write_copy(maker);
    conclude(maker);
    return NULL;
}

struct hf_copy_maker *hf_copy_maker_start(const struct hf_directory *directory,
                                          struct hf_disk *disk, struct hf_waker waker)
{
    struct hf_copy_maker *maker = hf_alloc(sizeof(*maker));
    maker->directory = directory;
    maker->waker = waker;
    maker->file.fd = -1;
    hf_view_open(&maker->view, hf_disk_share(disk), &maker->fault);
    maker->started = hf_thread_start(&maker->thread, "copy-maker", run, maker, &maker->fault);
    if (!maker->started)
        conclude(maker);
    return maker;
}

bool hf_copy_maker_is_done(const struct hf_copy_maker *maker)
{
    return atomic_load(&maker->done);
}

enum hf_status hf_copy_maker_finish(struct hf_copy_maker *maker, struct hf_copy_file *file,
                                    struct hf_error *err)
{
    if (maker->started)
        pthread_join(maker->thread, NULL);
    enum hf_status status = hf_fault_report(&maker->fault, err);
    if (status == HF_OK)
        *file = maker->file;
    free(maker);
    return status;
}

void hf_copy_maker_stop(struct hf_copy_maker *maker)
{
    if (maker == NULL)
        return;
    struct hf_copy_file file;
    atomic_store(&maker->stop, true);
    if (hf_copy_maker_finish(maker, &file, NULL) == HF_OK)
        close(file.fd);
}
