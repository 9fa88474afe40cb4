/* Filling init's folder. Each entry is created anew, and a failure removes those that were. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hex.h"
#include "base/random.h"
#include "client/cli/init/authority.h"
#include "client/cli/init/plan.h"

#define KEPT_FILE_LIMIT HF_MIB

enum {
    SECRET_SIZE = 32,
    ENTRY_LIMIT = 3 + 6 * PLAN_MEMBER_LIMIT
};

struct entry {
    char path[PLAN_NAME_SIZE + sizeof("/" CONFIG_FILE)];
    bool is_directory;
};

struct folder {
    const struct plan *plan;
    int fd;
    size_t made_count;
    struct entry made[ENTRY_LIMIT];
    struct hf_buffer secret;
    struct authority authority;
    struct credentials authority_files;
};

static enum hf_status refuse_entry(const struct folder *folder, const struct entry *entry,
                                   struct hf_error *err)
{
    if (errno == EEXIST && folder->plan->joins)
        return hf_fail(err, HF_IO,
                       "%s exists, so nothing was written: give a new member another id or, to "
                       "replace this one, move its folder away first",
                       entry->path);
    if (errno == EEXIST)
        return hf_fail(err, HF_IO,
                       "%s exists, so nothing was written: choose another --out, or add a member "
                       "with a new id and --join",
                       entry->path);
    return hf_fail_errno(err, HF_IO, "create %s", entry->path);
}

static struct entry *next_entry(struct folder *folder, const char *directory, const char *name)
{
    HF_ASSERT(folder->made_count < ENTRY_LIMIT);
    struct entry *entry = &folder->made[folder->made_count];
    snprintf(entry->path, sizeof(entry->path), "%s%s%s", directory, directory[0] == '\0' ? "" : "/",
             name);
    return entry;
}

static enum hf_status make_directory(struct folder *folder, const char *name, struct hf_error *err)
{
    struct entry *entry = next_entry(folder, "", name);
    if (mkdirat(folder->fd, entry->path, 0700) != 0)
        return refuse_entry(folder, entry, err);
    entry->is_directory = true;
    folder->made_count++;
    return HF_OK;
}

static enum hf_status make_file(struct folder *folder, const char *directory, const char *name,
                                const struct hf_buffer *contents, struct hf_error *err)
{
    struct entry *entry = next_entry(folder, directory, name);
    int fd = openat(folder->fd, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return refuse_entry(folder, entry, err);
    folder->made_count++;
    enum hf_status status = hf_file_write_at(fd, entry->path, hf_buffer_view(contents), 0, err);
    if (status == HF_OK && fsync(fd) != 0)
        status = hf_fail_errno(err, HF_IO, "sync %s", entry->path);
    close(fd);
    return status;
}

static void undo(struct folder *folder)
{
    while (folder->made_count > 0) {
        const struct entry *entry = &folder->made[--folder->made_count];
        (void)unlinkat(folder->fd, entry->path, entry->is_directory ? AT_REMOVEDIR : 0);
    }
}

static enum hf_status make_group_files(struct folder *folder, struct hf_error *err)
{
    unsigned char secret[SECRET_SIZE];
    hf_random_bytes(secret, sizeof(secret));
    hf_hex_write(hf_buffer_extend(&folder->secret, 2 * sizeof(secret)), secret, sizeof(secret));
    hf_buffer_append(&folder->secret, HF_LITERAL("\n"));
    enum hf_status status = make_file(folder, "", SECRET_FILE, &folder->secret, err);
    if (status != HF_OK || !folder->plan->has_tls)
        return status;

    struct credentials *files = &folder->authority_files;
    status = authority_create(&folder->authority, folder->plan->group, files, err);
    if (status == HF_OK)
        status = make_file(folder, "", CA_KEY_FILE, &files->key, err);
    if (status == HF_OK)
        status = make_file(folder, "", CA_CERT_FILE, &files->certificate, err);
    return status;
}

static enum hf_status load_group_files(struct folder *folder, struct hf_error *err)
{
    struct credentials *files = &folder->authority_files;
    bool has_tls = folder->plan->has_tls;
    enum hf_status status =
        hf_file_load(folder->fd, SECRET_FILE, KEPT_FILE_LIMIT, &folder->secret, err);
    if (status == HF_OK && has_tls)
        status = hf_file_load(folder->fd, CA_KEY_FILE, KEPT_FILE_LIMIT, &files->key, err);
    if (status == HF_OK && has_tls)
        status = hf_file_load(folder->fd, CA_CERT_FILE, KEPT_FILE_LIMIT, &files->certificate, err);
    if (status == HF_OK && has_tls)
        status = authority_load(&folder->authority, files, err);
    if (status != HF_OK)
        hf_error_advise(err, "--join needs the --out and the --no-tls of the group's first init");
    return status;
}

static enum hf_status make_tls_files(struct folder *folder, const struct planned_member *member,
                                     struct hf_error *err)
{
    struct credentials issued = {0};
    enum hf_status status = authority_issue(&folder->authority, folder->plan->group, member->id,
                                            member->address.host, &issued, err);
    if (status == HF_OK)
        status = make_file(folder, member->id, MEMBER_KEY_FILE, &issued.key, err);
    if (status == HF_OK)
        status = make_file(folder, member->id, MEMBER_CERT_FILE, &issued.certificate, err);
    if (status == HF_OK)
        status =
            make_file(folder, member->id, CA_CERT_FILE, &folder->authority_files.certificate, err);
    credentials_free(&issued);
    return status;
}

static enum hf_status make_member_files(struct folder *folder, const struct planned_member *member,
                                        struct hf_error *err)
{
    struct hf_buffer config = {0};
    append_config(&config, folder->plan, member);
    enum hf_status status = make_directory(folder, member->id, err);
    if (status == HF_OK)
        status = make_file(folder, member->id, CONFIG_FILE, &config, err);
    if (status == HF_OK)
        status = make_file(folder, member->id, SECRET_FILE, &folder->secret, err);
    if (status == HF_OK && folder->plan->has_tls)
        status = make_tls_files(folder, member, err);
    hf_buffer_free(&config);
    return status;
}

static enum hf_status open_folder(const struct plan *plan, int *fd, struct hf_error *err)
{
    if (!plan->joins)
        return hf_directory_open(plan->folder, fd, err);
    *fd = open(plan->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return hf_fail_errno(
            err, HF_IO, "--join needs the --out of the group's first init: open %s", plan->folder);
    return HF_OK;
}

enum hf_status write_plan(const struct plan *plan, struct hf_error *err)
{
    struct folder folder = {.plan = plan};
    if (open_folder(plan, &folder.fd, err) != HF_OK)
        return HF_IO;
    enum hf_status status =
        plan->joins ? load_group_files(&folder, err) : make_group_files(&folder, err);
    for (size_t i = 0; status == HF_OK && i < plan->member_count; i++)
        status = make_member_files(&folder, &plan->members[i], err);
    if (status != HF_OK) {
        undo(&folder);
        hf_error_wrap(err, "in %s", plan->folder);
    }
    close(folder.fd);
    hf_buffer_free(&folder.secret);
    authority_free(&folder.authority);
    credentials_free(&folder.authority_files);
    return status == HF_OK ? HF_OK : HF_IO;
}
