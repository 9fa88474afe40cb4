#include "server/watchdog.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#define OVERDUE                                                                                    \
    "stopping takes too long, so this member ends without closing its files: unless it was still " \
    "starting, check the disk"

/* A signal handler is given no context. This is written before it is installed. */
static struct {
    void (*handler)(int number); /* libuv has one for all signals. */
    sighandler_t ending;
    unsigned limit_s;
} followed; // NOLINT(*-avoid-non-const-global-variables)

static void end_with(const char *line)
{
    (void)!write(STDERR_FILENO, line, strlen(line));
    _exit(EXIT_FAILURE);
}

static void end_with_text(int number)
{
    (void)number;
    end_with("holdfast-server: " OVERDUE "\n");
}

static void end_with_json(int number)
{
    (void)number;
    end_with("{\"level\":\"error\",\"message\":\"" OVERDUE "\"}\n");
}

static sighandler_t ending(void)
{
    return hf_log_is_json() ? end_with_json : end_with_text;
}

void hf_watchdog_set(unsigned limit_s)
{
    (void)signal(SIGALRM, ending());
    (void)alarm(limit_s);
}

static void on_followed(int number)
{
    /* Not before: a fuzzer that runs the server has alarms of its own. */
    (void)signal(SIGALRM, followed.ending);
    unsigned left_s = alarm(followed.limit_s);
    if (left_s > 0)
        (void)alarm(left_s);
    followed.handler(number);
}

void hf_watchdog_follow(int number, unsigned limit_s)
{
    struct sigaction action;
    (void)sigaction(number, NULL, &action);
    HF_ASSERT((action.sa_flags & SA_SIGINFO) == 0 && action.sa_handler != SIG_DFL);
    followed.handler = action.sa_handler;
    followed.ending = ending();
    followed.limit_s = limit_s;
    action.sa_handler = on_followed;
    (void)sigaction(number, &action, NULL);
}
