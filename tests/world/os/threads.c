/* pthreads, over fibers. A zeroed mutex or condition is valid, as with the real ones. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "os/machine.h"

struct __attribute__((may_alias)) queue {
    struct hf_list waiters;
    bool locked;
};
_Static_assert(sizeof(struct queue) <= sizeof(pthread_mutex_t), "it lives in the mutex");
_Static_assert(sizeof(struct queue) <= sizeof(pthread_cond_t), "it lives in the condition");

static struct queue *queue_in(void *object)
{
    struct queue *queue = object;
    if (queue->waiters.next == NULL)
        hf_list_init(&queue->waiters);
    return queue;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    HF_ASSERT(attributes == NULL);
    *thread = (pthread_t)fiber_start(this_process(), run, argument);
    return 0;
}

int pthread_join(pthread_t thread, void **result)
{
    HF_ASSERT(result == NULL);
    struct fiber *fiber = (struct fiber *)thread; /* NOLINT(performance-no-int-to-ptr): it is one */
    fiber->joiner = os.running;
    while (!fiber->ended)
        fiber_wait(NEVER);
    return 0;
}

int pthread_detach(pthread_t thread)
{
    (void)thread;
    return 0;
}

int pthread_setname_np(pthread_t thread, const char *name)
{
    (void)thread, (void)name;
    return 0;
}

int nice(int increment)
{
    return increment;
}

int usleep(useconds_t duration_us)
{
    fiber_sleep(duration_us);
    return 0;
}

int pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    (void)how, (void)signals, (void)old;
    return 0;
}

/* Only a Lua script needs one, and no simulated client sends any. */
int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    (void)clock, (void)event, (void)timer;
    os_fail("timers that send signals are not simulated");
}

int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    HF_ASSERT(attributes == NULL);
    memset(mutex, 0, sizeof(pthread_mutex_t));
    return 0;
}

int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    HF_ASSERT(!queue_in(mutex)->locked);
    return 0;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    struct queue *queue = queue_in(mutex);
    while (queue->locked)
        fiber_wait_in(&queue->waiters, NEVER);
    queue->locked = true;
    return 0;
}

int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return queue_in(mutex)->locked ? EBUSY : pthread_mutex_lock(mutex);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    struct queue *queue = queue_in(mutex);
    HF_ASSERT(queue->locked);
    queue->locked = false;
    fiber_wake_all(&queue->waiters);
    return 0;
}

int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    HF_ASSERT(attributes == NULL);
    memset(condition, 0, sizeof(pthread_cond_t));
    return 0;
}

int pthread_cond_destroy(pthread_cond_t *condition)
{
    HF_ASSERT(hf_list_is_empty(&queue_in(condition)->waiters));
    return 0;
}

int pthread_cond_signal(pthread_cond_t *condition)
{
    fiber_wake_all(&queue_in(condition)->waiters);
    return 0;
}

static int wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, uint64_t until_us)
{
    pthread_mutex_unlock(mutex);
    fiber_wait_in(&queue_in(condition)->waiters, until_us);
    pthread_mutex_lock(mutex);
    return os.now_us >= until_us ? ETIMEDOUT : 0;
}

int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return wait_until(condition, mutex, NEVER);
}

int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    HF_ASSERT(clock == CLOCK_MONOTONIC);
    uint64_t reading_us = (uint64_t)deadline->tv_sec * SECONDS + (uint64_t)deadline->tv_nsec / 1000;
    return wait_until(condition, mutex, machine_time_of(this_machine(), reading_us));
}
