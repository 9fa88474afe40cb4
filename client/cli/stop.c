#include "client/cli/stop.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

static sigset_t stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

/* Takes the first signal, and lets the next end the process, whatever the command is waiting for.
 */
static void *await_stop(void *stop_fd)
{
    sigset_t signals = stop_signals();
    int taken;
    sigwait(&signals, &taken);
    eventfd_write((int)(intptr_t)stop_fd, 1);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
    pause();
    return NULL;
}

enum hf_status listen_for_stop(int *stop_fd, struct hf_error *err)
{
    sigset_t signals = stop_signals();
    pthread_t thread;
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    *stop_fd = eventfd(0, EFD_CLOEXEC);
    if (*stop_fd < 0)
        return hf_fail_errno(err, HF_IO, "listen for signals");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread outlives whatever it could point to. */
    errno = pthread_create(&thread, NULL, await_stop, (void *)(intptr_t)*stop_fd);
    if (errno != 0)
        return hf_fail_errno(err, HF_IO, "listen for signals");
    pthread_detach(thread);
    return HF_OK;
}

bool is_stop_asked(int stop_fd)
{
    return poll(&(struct pollfd){stop_fd, .events = POLLIN}, 1, 0) > 0;
}
