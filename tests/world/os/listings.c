/* libc's ways to list a directory. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>

#include "base/memory.h"
#include "os/files.h"

/* Its filter and order may be NULL, and nothing else. */
int scandirat(int directory_fd, const char *path, struct dirent ***names,
              int (*filter)(const struct dirent *),
              int (*order)(const struct dirent **, const struct dirent **))
{
    HF_ASSERT(filter == NULL && order == NULL);
    const struct node *directory = open_node(directory_fd, path, O_DIRECTORY);
    if (directory == NULL)
        return -1;
    size_t name_count = node_link_count(directory);
    *names = hf_alloc(name_count * sizeof(struct dirent *));
    for (size_t i = 0; i < name_count; i++) {
        const struct link *link = node_link_at(directory, i);
        struct dirent *entry = (*names)[i] = hf_alloc(sizeof(*entry));
        entry->d_type = link->node->is_directory ? DT_DIR : DT_REG;
        memcpy(entry->d_name, link->name.text, sizeof(link->name.text));
    }
    return (int)name_count;
}

struct listing {
    struct dirent **names;
    int name_count;
    int next;
};

DIR *opendir(const char *path)
{
    struct listing *listing = hf_alloc(sizeof(*listing));
    listing->name_count = scandirat(AT_FDCWD, path, &listing->names, NULL, NULL);
    return listing->name_count < 0 ? NULL : (DIR *)listing;
}

struct dirent *readdir(DIR *directory)
{
    struct listing *listing = (struct listing *)directory;
    return listing->next < listing->name_count ? listing->names[listing->next++] : NULL;
}

int closedir(DIR *directory)
{
    free(directory);
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the data directory. */
int nftw(const char *path, __nftw_func_t visit, int descriptor_limit, int flags)
{
    HF_ASSERT((flags & FTW_DEPTH) != 0);
    struct stat facts;
    if (fstatat(AT_FDCWD, path, &facts, 0) != 0)
        return -1;
    struct dirent **names = NULL;
    int name_count = S_ISDIR(facts.st_mode) ? scandirat(AT_FDCWD, path, &names, NULL, NULL) : 0;
    int result = 0;
    for (int i = 0; i < name_count && result == 0; i++) {
        char inner[PATH_MAX];
        snprintf(inner, sizeof(inner), "%s/%s", path, names[i]->d_name);
        result = nftw(inner, visit, descriptor_limit, flags);
    }
    if (result != 0)
        return result;
    return visit(path, &facts, S_ISDIR(facts.st_mode) ? FTW_DP : FTW_F, &(struct FTW){0});
}
