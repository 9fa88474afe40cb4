#include "os/loop.h"

#include "base/memory.h"

#define BUSY_POLL_US UINT64_C(10) /* So that time passes for a loop that never sleeps. */

struct loop {
    uv_loop_t *public;
    struct fiber *sleeper;
    uint64_t now_ms;
    size_t open_count;
    size_t alive_count;
    bool stopping;
    struct hf_list timers;
    struct hf_list idlers;
    struct hf_list checks;
    struct hf_list ready;
    struct hf_list closing;
};

static struct loop *loop_of(const uv_loop_t *public)
{
    return public->internal_fields;
}

void uv_update_time(uv_loop_t *public)
{
    loop_of(public)->now_ms = machine_clock_us(this_machine()) / MS;
}

int uv_loop_init(uv_loop_t *public)
{
    struct loop *loop = public->internal_fields = hf_alloc(sizeof(*loop));
    loop->public = public;
    struct hf_list *lists[] = {&loop->timers, &loop->idlers, &loop->checks, &loop->ready,
                               &loop->closing};
    for (size_t i = 0; i < HF_COUNT_OF(lists); i++)
        hf_list_init(lists[i]);
    uv_update_time(public);
    return 0;
}

int uv_loop_close(uv_loop_t *public)
{
    return loop_of(public)->open_count > 0 ? UV_EBUSY : 0;
}

void *handle_create(uv_loop_t *loop, void *public, uv_handle_type type, size_t size)
{
    struct handle *handle = hf_alloc(size);
    handle->public = public;
    handle->loop = loop_of(loop);
    handle->loop->open_count++;
    hf_list_init(&handle->link);
    hf_list_init(&handle->ready);
    handle->public->loop = loop;
    handle->public->type = type;
    handle->public->u.reserved[0] = handle;
    return handle;
}

void *handle_of(const void *public)
{
    return ((const uv_handle_t *)public)->u.reserved[0];
}

void handle_set_active(struct handle *handle, bool active)
{
    if (!handle->unreferenced)
        handle->loop->alive_count += (size_t)active - (size_t)handle->active;
    handle->active = active;
}

void handle_set_ready(struct handle *handle)
{
    if (handle->closing)
        return;
    hf_list_add(&handle->loop->ready, &handle->ready);
    if (handle->loop->sleeper != NULL)
        fiber_wake(handle->loop->sleeper);
    handle->loop->sleeper = NULL;
}

static int start(struct handle *handle, struct hf_list *phase, void (*callback)(void))
{
    HF_ASSERT(!handle->closing);
    handle->callback = callback;
    handle_set_active(handle, true);
    hf_list_add(phase, &handle->link);
    return 0;
}

static int stop(struct handle *handle)
{
    if (!handle->closing) {
        handle_set_active(handle, false);
        hf_list_remove(&handle->link);
    }
    return 0;
}

void uv_unref(uv_handle_t *public)
{
    struct handle *handle = handle_of(public);
    handle->loop->alive_count -= handle->active && !handle->unreferenced;
    handle->unreferenced = true;
}

int uv_is_active(const uv_handle_t *public)
{
    const struct handle *handle = handle_of(public); /* NULL for one that is only zeroed. */
    return handle != NULL && handle->active;
}

int uv_is_closing(const uv_handle_t *public)
{
    return ((const struct handle *)handle_of(public))->closing;
}

void uv_close(uv_handle_t *public, uv_close_cb on_closed)
{
    struct handle *handle = handle_of(public);
    HF_ASSERT(!handle->closing);
    stop(handle);
    hf_list_remove(&handle->ready);
    handle->closing = true;
    handle->on_closed = on_closed;
    hf_list_add(&handle->loop->closing, &handle->link);
    if (handle->release != NULL)
        handle->release(handle);
}

int uv_timer_init(uv_loop_t *loop, uv_timer_t *timer)
{
    handle_create(loop, timer, UV_TIMER, sizeof(struct handle));
    return 0;
}

int uv_timer_start(uv_timer_t *timer, uv_timer_cb callback, uint64_t after_ms, uint64_t repeat_ms)
{
    struct handle *handle = handle_of(timer);
    handle->due_ms = handle->loop->now_ms + after_ms;
    handle->repeat_ms = repeat_ms;
    return start(handle, &handle->loop->timers, (void (*)(void))callback);
}

int uv_timer_stop(uv_timer_t *timer)
{
    return stop(handle_of(timer));
}

int uv_idle_init(uv_loop_t *loop, uv_idle_t *idle)
{
    handle_create(loop, idle, UV_IDLE, sizeof(struct handle));
    return 0;
}

int uv_idle_start(uv_idle_t *idle, uv_idle_cb callback)
{
    struct handle *handle = handle_of(idle);
    return start(handle, &handle->loop->idlers, (void (*)(void))callback);
}

int uv_idle_stop(uv_idle_t *idle)
{
    return stop(handle_of(idle));
}

int uv_check_init(uv_loop_t *loop, uv_check_t *check)
{
    handle_create(loop, check, UV_CHECK, sizeof(struct handle));
    return 0;
}

int uv_check_start(uv_check_t *check, uv_check_cb callback)
{
    struct handle *handle = handle_of(check);
    return start(handle, &handle->loop->checks, (void (*)(void))callback);
}

static void poll_async(struct handle *handle)
{
    if (handle->callback != NULL)
        ((uv_async_cb)handle->callback)((uv_async_t *)handle->public);
}

int uv_async_init(uv_loop_t *loop, uv_async_t *async, uv_async_cb callback)
{
    struct handle *handle = handle_create(loop, async, UV_ASYNC, sizeof(*handle));
    handle->callback = (void (*)(void))callback;
    handle->poll = poll_async;
    handle_set_active(handle, true);
    return 0;
}

int uv_async_send(uv_async_t *async)
{
    handle_set_ready(handle_of(async));
    return 0;
}

static void poll_signal(struct handle *handle)
{
    ((uv_signal_cb)handle->callback)((uv_signal_t *)handle->public, handle->signal);
}

int uv_signal_init(uv_loop_t *loop, uv_signal_t *signal)
{
    struct handle *handle = handle_create(loop, signal, UV_SIGNAL, sizeof(*handle));
    handle->poll = poll_signal;
    return 0;
}

int uv_signal_start(uv_signal_t *signal, uv_signal_cb callback, int number)
{
    struct handle *handle = handle_of(signal);
    handle->signal = number;
    return start(handle, &this_process()->signals, (void (*)(void))callback);
}

bool loop_raise(struct process *process, int signal)
{
    bool handled = false;
    HF_LIST_FOR_EACH (link, &process->signals) {
        struct handle *handle = HF_CONTAINER_OF(link, struct handle, link);
        if (handle->signal == signal) {
            handle_set_ready(handle);
            handled = true;
        }
    }
    return handled;
}

static bool is_alive(const struct loop *loop)
{
    return loop->alive_count > 0 || !hf_list_is_empty(&loop->closing);
}

static void run_timers(struct loop *loop)
{
    HF_LIST_FOR_EACH (link, &loop->timers) {
        struct handle *handle = HF_CONTAINER_OF(link, struct handle, link);
        if (handle->due_ms <= loop->now_ms) {
            handle->due_ms = loop->now_ms + handle->repeat_ms;
            if (handle->repeat_ms == 0)
                stop(handle);
            ((uv_timer_cb)handle->callback)((uv_timer_t *)handle->public);
        }
    }
}

static uint64_t wake_time_us(const struct loop *loop)
{
    uint64_t due_ms = NEVER;
    HF_LIST_FOR_EACH (link, &loop->timers)
        due_ms = hf_min(due_ms, HF_CONTAINER_OF(link, struct handle, link)->due_ms);
    if (due_ms == NEVER)
        return NEVER;
    const struct machine *machine = this_machine();
    uint64_t timeout_ms = due_ms - hf_min(due_ms, loop->now_ms);
    return machine_time_of(machine, machine_clock_us(machine) + timeout_ms * MS);
}

static void await_events(struct loop *loop, bool may_wait)
{
    if (!may_wait || loop->stopping || loop->alive_count == 0 || !hf_list_is_empty(&loop->idlers) ||
        !hf_list_is_empty(&loop->closing) || !hf_list_is_empty(&loop->ready)) {
        fiber_sleep(BUSY_POLL_US);
    } else {
        loop->sleeper = os.running;
        fiber_wait(wake_time_us(loop));
        loop->sleeper = NULL;
    }
    uv_update_time(loop->public);

    /* What becomes ready meanwhile waits for the next poll. */
    struct hf_list reported;
    hf_list_init(&reported);
    while (!hf_list_is_empty(&loop->ready))
        hf_list_add(&reported, hf_list_pop(&loop->ready));
    while (!hf_list_is_empty(&reported)) {
        struct handle *handle = HF_CONTAINER_OF(hf_list_pop(&reported), struct handle, ready);
        handle->poll(handle);
    }
}

static void finish_closing(struct loop *loop)
{
    while (!hf_list_is_empty(&loop->closing)) {
        struct handle *handle = HF_CONTAINER_OF(hf_list_pop(&loop->closing), struct handle, link);
        loop->open_count--;
        if (handle->finish != NULL)
            handle->finish(handle);
        if (handle->on_closed != NULL)
            handle->on_closed(handle->public);
    }
}

int uv_run(uv_loop_t *public, uv_run_mode mode)
{
    HF_ASSERT(mode != UV_RUN_ONCE);
    struct loop *loop = loop_of(public);
    while (is_alive(loop) && !loop->stopping) {
        uv_update_time(public);
        run_timers(loop);
        HF_LIST_FOR_EACH (link, &loop->idlers) {
            struct handle *handle = HF_CONTAINER_OF(link, struct handle, link);
            ((uv_idle_cb)handle->callback)((uv_idle_t *)handle->public);
        }
        await_events(loop, mode == UV_RUN_DEFAULT);
        HF_LIST_FOR_EACH (link, &loop->checks) {
            struct handle *handle = HF_CONTAINER_OF(link, struct handle, link);
            ((uv_check_cb)handle->callback)((uv_check_t *)handle->public);
        }
        finish_closing(loop);
        if (mode == UV_RUN_NOWAIT)
            break;
    }
    loop->stopping = false;
    return is_alive(loop);
}

void uv_stop(uv_loop_t *public)
{
    loop_of(public)->stopping = true;
}
