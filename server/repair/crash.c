#include "server/repair/crash.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "server/storage/audit.h"

#define NOTE "store/crashed"

/* LMDB's assertions abort. */
static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};

/* A signal handler is given no context. This is written once, before there is another thread. */
static struct {
    int dir_fd;
    struct sigaction previous[HF_COUNT_OF(fatal_signals)];
} watch; // NOLINT(*-avoid-non-const-global-variables)

static void on_fatal_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    /* Not synced: if a power cut loses the note, the next crash leaves another. */
    (void)openat(watch.dir_fd, NOTE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (size_t i = 0; i < HF_COUNT_OF(fatal_signals); i++)
        (void)sigaction(fatal_signals[i], &watch.previous[i], NULL);
    if (info->si_code <= 0) /* It was sent. A fault comes again by itself. */
        (void)raise(number);
}

void hf_crash_watch(const struct hf_data_dir *dir)
{
    struct sigaction action = {.sa_sigaction = on_fatal_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK};
    watch.dir_fd = dir->fd;
    for (size_t i = 0; i < HF_COUNT_OF(fatal_signals); i++)
        (void)sigaction(fatal_signals[i], &action, &watch.previous[i]);
}

enum hf_status hf_crash_review(const struct hf_data_dir *dir, struct hf_error *err)
{
    if (faccessat(dir->fd, NOTE, F_OK, 0) != 0)
        return HF_OK;
    hf_log_warning("the last run ended with a fatal signal, so the whole store is verified first");
    struct hf_audit_findings findings;
    enum hf_status status = hf_audit_whole(dir->store_path, &findings, err);
    if (status == HF_OK)
        (void)unlinkat(dir->fd, NOTE, 0); /* Best effort: it costs only another look. */
    else
        hf_error_wrap(err, "%s", dir->store_path);
    return status;
}
