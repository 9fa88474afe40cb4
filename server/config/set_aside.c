#include "server/config/set_aside.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

enum {
    OPEN_FOLDER_LIMIT = 8
};

struct place {
    const char *name;
    const char *unfinished;
};

static const struct place whole = {HF_SET_ASIDE, HF_SET_ASIDE ".new"};
static const struct place partial = {HF_SET_ASIDE_PARTIAL, HF_SET_ASIDE_PARTIAL ".new"};

bool hf_has_entry(int dir_fd, const char *name)
{
    struct stat info;
    return fstatat(dir_fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
}

static int remove_visited(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

static enum hf_status clear(const char *path, const struct place *place, struct hf_error *err)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%s/%s", path, place->name);
    if (nftw(folder, remove_visited, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS) != 0 &&
        errno != ENOENT)
        return hf_fail_errno(err, HF_IO, "remove the old %s", place->name);
    return HF_OK;
}

static enum hf_status move_files(int dir_fd, int folder_fd, struct hf_error *err)
{
    static const char *const names[] = {"identity", "log", "store"};
    if (hf_file_replace(dir_fd, HF_REFILLING, (struct hf_slice){0}, err) != HF_OK)
        return HF_IO;
    for (size_t i = 0; i < HF_COUNT_OF(names); i++) {
        if (renameat(dir_fd, names[i], folder_fd, names[i]) != 0 && errno != ENOENT)
            return hf_fail_errno(err, HF_IO, "set '%s' aside", names[i]);
    }
    if (fsync(folder_fd) != 0 || fsync(dir_fd) != 0)
        return hf_fail_errno(err, HF_IO, "sync what was set aside");
    return HF_OK;
}

static enum hf_status finish(int dir_fd, const char *path, const struct place *place,
                             const char *reason, struct hf_error *err)
{
    int folder_fd = openat(dir_fd, place->unfinished, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return hf_fail_errno(err, HF_IO, "open %s", place->unfinished);
    if (reason != NULL) {
        struct hf_buffer line = {0};
        hf_buffer_printf(&line, "%s\n", reason);
        /* Best effort: the operator's log has it too. */
        (void)hf_file_replace(folder_fd, "reason", hf_buffer_view(&line), NULL);
        hf_buffer_free(&line);
    }
    enum hf_status status = move_files(dir_fd, folder_fd, err);
    close(folder_fd);
    if (status != HF_OK || clear(path, &partial, err) != HF_OK || clear(path, place, err) != HF_OK)
        return HF_IO;
    if (renameat(dir_fd, place->unfinished, dir_fd, place->name) != 0 || fsync(dir_fd) != 0)
        return hf_fail_errno(err, HF_IO, "install %s", place->name);
    hf_log_warning("this member's files are set aside in %s/%s: it starts again empty, and refills "
                   "from the group",
                   path, place->name);
    return HF_OK;
}

enum hf_status hf_set_aside(int dir_fd, const char *path, const char *reason, struct hf_error *err)
{
    bool is_partial = hf_has_entry(dir_fd, HF_REFILLING) && hf_has_entry(dir_fd, whole.name);
    const struct place *place = is_partial ? &partial : &whole;
    if (mkdirat(dir_fd, place->unfinished, 0700) != 0 || fsync(dir_fd) != 0)
        return hf_fail_errno(err, HF_IO, "create %s", place->unfinished);
    return finish(dir_fd, path, place, reason, err);
}

enum hf_status hf_set_aside_resume(int dir_fd, const char *path, struct hf_error *err)
{
    const struct place *place = hf_has_entry(dir_fd, whole.unfinished) ? &whole : &partial;
    if (!hf_has_entry(dir_fd, place->unfinished))
        return HF_OK;
    /* The folder's name may not have been synced yet. */
    if (fsync(dir_fd) != 0)
        return hf_fail_errno(err, HF_IO, "sync it");
    return finish(dir_fd, path, place, NULL, err);
}
