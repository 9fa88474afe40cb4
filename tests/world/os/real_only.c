/* What a member does only on a real machine: here LMDB has no pages, and members share a process.
 */
#include "os/wrap.h"
#include "server/repair/crash.h"
#include "server/storage/audit.h"

WRAP(hf_audit_before_opening);
WRAP(hf_crash_watch);

void wrapped_hf_audit_before_opening(const char *path, struct hf_fault *fault)
{
    (void)path, (void)fault;
}

void wrapped_hf_crash_watch(const struct hf_data_dir *dir)
{
    (void)dir;
}
