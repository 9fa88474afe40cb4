/* libuv's pool of threads. Each job gets a fiber, and a handle that keeps the loop alive. */
#include <unistd.h>

#include "base/memory.h"
#include "os/loop.h"

struct job {
    struct handle handle;
    uv_req_t *request;
    void (*work)(uv_req_t *request);
    void (*report)(uv_req_t *request);
};

static void *do_job(void *context)
{
    struct job *job = context;
    job->work(job->request);
    handle_set_ready(&job->handle);
    return NULL;
}

static void report_job(struct handle *handle)
{
    const struct job *job = (struct job *)handle;
    uv_close(handle->public, NULL);
    job->report(job->request);
}

static int submit(uv_loop_t *loop, void *request, void (*work)(uv_req_t *request),
                  void (*report)(uv_req_t *request))
{
    struct job *job = handle_create(loop, hf_alloc(sizeof(uv_handle_t)), UV_HANDLE, sizeof(*job));
    job->handle.poll = report_job;
    job->request = request;
    job->work = work;
    job->report = report;
    handle_set_active(&job->handle, true);
    fiber_start(this_process(), do_job, job);
    return 0;
}

static void do_work(uv_req_t *request)
{
    uv_work_t *work = (uv_work_t *)request;
    work->work_cb(work);
}

static void report_work(uv_req_t *request)
{
    uv_work_t *work = (uv_work_t *)request;
    work->after_work_cb(work, 0);
}

int uv_queue_work(uv_loop_t *loop, uv_work_t *work, uv_work_cb run, uv_after_work_cb on_done)
{
    work->loop = loop;
    work->work_cb = run;
    work->after_work_cb = on_done;
    return submit(loop, work, do_work, report_work);
}

static void close_file(uv_req_t *request)
{
    uv_fs_t *closing = (uv_fs_t *)request;
    closing->result = close(closing->file);
}

static void report_closed(uv_req_t *request)
{
    uv_fs_t *closing = (uv_fs_t *)request;
    closing->cb(closing);
}

int uv_fs_close(uv_loop_t *loop, uv_fs_t *closing, uv_file fd, uv_fs_cb on_closed)
{
    closing->file = fd;
    closing->cb = on_closed;
    return submit(loop, closing, close_file, report_closed);
}

void uv_fs_req_cleanup(uv_fs_t *request)
{
    (void)request;
}

/* A job begins at once, so it is always too late. */
int uv_cancel(uv_req_t *request)
{
    (void)request;
    return UV_EBUSY;
}
