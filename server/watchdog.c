#include "server/watchdog.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#define OVERDUE                                                                                    \
    "the disk does not answer, so this member ends without closing its files: check the disk"

/* A signal handler is given no context. This is written before it is installed. */
static struct {
    void (*handler)(int number); /* libuv has one for all signals. */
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

static void handle_alarms(void)
{
    (void)signal(SIGALRM, hf_log_is_json() ? end_with_json : end_with_text);
}

void hf_watchdog_set(unsigned limit_s)
{
    handle_alarms();
    (void)alarm(limit_s);
}

static void on_followed(int number)
{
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
    followed.limit_s = limit_s;
    action.sa_handler = on_followed;
    handle_alarms();
    (void)sigaction(number, &action, NULL);
}
