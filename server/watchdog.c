#include "server/watchdog.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#define OVERDUE                                                                                    \
    "the disk does not answer, so this member ends without closing its files: check the disk"
#define CUT_SHORT "stopped while still reading its files: nothing is lost"

/* A signal handler is given no context. All but the flag is written before it is installed. */
static struct {
    void (*handler)(int number); /* libuv has one for all signals. */
    sighandler_t ending;
    unsigned limit_s;
    atomic_bool is_starting;
} followed; // NOLINT(*-avoid-non-const-global-variables)

static void end_with(const char *overdue, const char *cut_short)
{
    bool is_starting = followed.is_starting;
    const char *line = is_starting ? cut_short : overdue;
    (void)!write(STDERR_FILENO, line, strlen(line));
    _exit(is_starting ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void end_with_text(int number)
{
    (void)number;
    end_with("holdfast-server: " OVERDUE "\n", "holdfast-server: " CUT_SHORT "\n");
}

static void end_with_json(int number)
{
    (void)number;
    end_with("{\"level\":\"error\",\"message\":\"" OVERDUE "\"}\n",
             "{\"level\":\"warning\",\"message\":\"" CUT_SHORT "\"}\n");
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

void hf_watchdog_excuse(bool is_starting)
{
    followed.is_starting = is_starting;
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
