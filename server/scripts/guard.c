#include "server/scripts/guard.h"

#include <unistd.h>

#include "base/clock.h"

#define NS_PER_US 1000

/* Set only during a run: cjson's allocations come with no context. */
static _Thread_local struct hf_guard *on_duty; // NOLINT(*-avoid-non-const-global-variables)

static void set_alarm(struct hf_guard *guard, uint64_t at_us)
{
    struct itimerspec when = {.it_value = {.tv_sec = (time_t)(at_us / HF_US_PER_S),
                                           .tv_nsec = (long)(at_us % HF_US_PER_S) * NS_PER_US}};
    guard->alarm_at_us = at_us;
    int set = timer_settime(guard->timer, TIMER_ABSTIME, &when, NULL);
    HF_ASSERT(set == 0);
}

/* A run leaves its alarm set, and the runs that follow share it, so most make no system call. */
static void on_alarm(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code != SI_TIMER)
        return;
    struct hf_guard *guard = info->si_value.sival_ptr;
    uint64_t stop_at_us = guard->stop_at_us;
    guard->alarm_at_us = 0;
    if (stop_at_us == 0)
        return;
    if (hf_clock_us() < stop_at_us) {
        set_alarm(guard, stop_at_us);
        return;
    }
    guard->overdue = true;
    if (guard->exposed)
        hf_guard_stop(guard, HF_SCRIPT_OUT_OF_TIME);
}

enum hf_status hf_guard_open(struct hf_guard *guard, struct hf_error *err)
{
    /* With SA_NODEFER, a jump out of the handler has no signal mask to restore. */
    struct sigaction action = {.sa_sigaction = on_alarm,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    (void)sigaction(SIGRTMIN, &action, NULL);
    sigset_t alarms;
    (void)sigemptyset(&alarms);
    (void)sigaddset(&alarms, SIGRTMIN);
    (void)pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);

    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = guard};
    event._sigev_un._tid = gettid(); /* glibc has no other name for the field. */
    if (timer_create(CLOCK_BOOTTIME, &event, &guard->timer) != 0)
        return hf_fail_errno(err, HF_IO, "create the timer that limits scripts");
    guard->is_open = true;
    return HF_OK;
}

void hf_guard_close(struct hf_guard *guard)
{
    if (guard->is_open)
        (void)timer_delete(guard->timer);
    guard->is_open = false;
}

enum hf_script_end hf_guard_run(struct hf_guard *guard, uint64_t stop_at_us,
                                enum hf_script_end (*work)(void *context), void *context)
{
    HF_ASSERT(guard->is_open && on_duty == NULL && stop_at_us != 0);
    on_duty = guard;
    guard->overdue = false;
    guard->stop_at_us = stop_at_us;
    uint64_t alarm_at_us = guard->alarm_at_us;
    if (alarm_at_us == 0 || alarm_at_us > stop_at_us)
        set_alarm(guard, stop_at_us);

    if (sigsetjmp(guard->way_out, 0) == 0) {
        hf_guard_expose(guard);
        guard->end = work(context);
        hf_guard_shield(guard);
    }
    guard->stop_at_us = 0;
    on_duty = NULL;
    return guard->end;
}

void hf_guard_stop(struct hf_guard *guard, enum hf_script_end end)
{
    hf_guard_shield(guard);
    guard->end = end;
    siglongjmp(guard->way_out, 1);
}

struct hf_guard *hf_guard_on_duty(void)
{
    HF_ASSERT(on_duty != NULL);
    return on_duty;
}
