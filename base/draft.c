#include "base/draft.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum hf_status hf_draft_begin(struct hf_draft *draft, const char *path, struct hf_error *err)
{
    struct stat facts;
    if (lstat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return hf_fail(err, HF_IO, "%s is a directory, a link or a device: name a file", path);
    *draft = (struct hf_draft){.path = path};
    hf_buffer_printf(&draft->temporary, "%s.partial-XXXXXX%c", path, 0);
    draft->fd = mkostemp(hf_buffer_data(&draft->temporary), O_CLOEXEC);
    if (draft->fd >= 0)
        return HF_OK;
    hf_error_set_errno(err, "create %s", path);
    hf_buffer_free(&draft->temporary);
    return HF_IO;
}

/* A crash may undo the rename until the directory itself is synced. */
static enum hf_status sync_directory(struct hf_draft *draft, struct hf_error *err)
{
    int fd = open(dirname(hf_buffer_data(&draft->temporary)), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    enum hf_status status = HF_OK;
    if (fd < 0 || fsync(fd) != 0)
        status = hf_fail_errno(err, HF_IO, "sync the directory of %s", draft->path);
    if (fd >= 0)
        close(fd);
    return status;
}

enum hf_status hf_draft_end(struct hf_draft *draft, enum hf_status status, struct hf_error *err)
{
    const char *temporary = hf_buffer_data(&draft->temporary);
    if (status == HF_OK && (fsync(draft->fd) != 0 || rename(temporary, draft->path) != 0))
        status = hf_fail_errno(err, HF_IO, "write %s", draft->path);
    if (status == HF_OK)
        status = sync_directory(draft, err);
    else
        (void)unlink(temporary); /* Best effort: keep the first error. */
    close(draft->fd);
    hf_buffer_free(&draft->temporary);
    return status;
}
