#include "server/watchdog.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void on_overdue(int number)
{
    static const char message[] = "holdfast-server: the disk does not answer, so this member ends "
                                  "without closing its files: check the disk\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    _exit(EXIT_FAILURE);
}

void hf_watchdog_set(unsigned limit_s)
{
    (void)signal(SIGALRM, on_overdue);
    (void)alarm(limit_s);
}
