/* A directory becomes a member's at the moment when `identity` is renamed into place, after `log`
 * and `store` are durable. So a crash leaves either nothing of value or all three, and any other
 * mixture means that something was removed. Such a directory may have forgotten votes and entries
 * that others count on, and must not take part under its old incarnation. `log` holds a copy of
 * the identity, because one that was emptied or exchanged would otherwise pass for the original.
 *
 * Messages here continue the sentence "data directory 'PATH': ". */
#include "server/config/data_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/random.h"
#include "proto/lost.h"
#include "server/config/contacts.h"
#include "server/config/identity.h"
#include "server/config/set_aside.h"

#define IDENTITY "identity"
#define LOG "log"
#define STORE "store"

/* One name in a directory, or "" for none. */
struct name {
    char text[NAME_MAX + 1];
};

static bool is_listed(const char *name, const char *const *list)
{
    while (*list != NULL && strcmp(name, *list) != 0)
        list++;
    return *list != NULL;
}

/* Finds an entry that is not among `expected`, which ends with NULL. A missing directory has none.
 */
static enum hf_status find_unexpected(const char *path, const char *const *expected,
                                      struct name *found, struct hf_error *err)
{
    /* The root of a file system has a lost+found. */
    static const char *const always_expected[] = {".", "..", "lost+found", NULL};
    *found = (struct name){0};
    DIR *listing = opendir(path);
    if (listing == NULL)
        return errno == ENOENT ? HF_OK : hf_fail_errno(err, HF_IO, "list %s", path);

    const struct dirent *entry;
    errno = 0;
    do {
        entry = readdir(listing);
    } while (entry != NULL &&
             (is_listed(entry->d_name, always_expected) || is_listed(entry->d_name, expected)));
    enum hf_status status = HF_OK;
    if (entry != NULL)
        snprintf(found->text, sizeof(found->text), "%s", entry->d_name);
    else if (errno != 0)
        status = hf_fail_errno(err, HF_IO, "list %s", path);
    closedir(listing);
    return status;
}

static bool has_subdirectory(const struct hf_data_dir *dir, const char *name)
{
    struct stat info;
    return fstatat(dir->fd, name, &info, 0) == 0 && S_ISDIR(info.st_mode);
}

static enum hf_status refuse_foreign(const char *name, struct hf_error *err)
{
    return hf_fail(err, HF_INVALID,
                   "it holds '%s', which is not holdfast's: give --data a new or empty directory",
                   name);
}

static enum hf_status refuse_damaged(const char *damage, struct hf_error *err)
{
    return hf_fail(err, HF_CORRUPT, "%s", damage);
}

/* A lone member cannot tell a first start from a lost volume, and has nobody to refill from. */
static bool may_initialise(const struct hf_config *config)
{
    return config->task == HF_TASK_INIT || config->members_given || config->join_given ||
           hf_is_loopback(&config->listen_resolved);
}

static enum hf_status refuse_uninitialised(struct hf_error *err)
{
    return hf_fail(err, HF_INVALID,
                   "it is not initialised: if it should hold data, check --data and that its "
                   "volume is mounted; for a new store, run this command once with --init");
}

/* Accepts only what an interrupted initialise() can have left, and what outlives the data. */
static enum hf_status check_unused(const struct hf_config *config, const struct hf_data_dir *dir,
                                   struct hf_error *err)
{
    static const char *const ours[] = {
        LOG,          STORE,        IDENTITY ".new",      HF_CONTACTS_FILE, HF_CONTACTS_FILE ".new",
        HF_REFILLING, HF_SET_ASIDE, HF_SET_ASIDE_PARTIAL, HF_LOST_FILE,     HF_LOST_FILE ".new",
        NULL};
    static const char *const ours_in_log[] = {IDENTITY, IDENTITY ".new", NULL};
    static const char *const nothing[] = {NULL};
    struct name found;
    if (find_unexpected(config->data_path, ours, &found, err) != HF_OK)
        return HF_IO;
    if (found.text[0] != '\0')
        return refuse_foreign(found.text, err);

    if (find_unexpected(dir->log_path, ours_in_log, &found, err) != HF_OK)
        return HF_IO;
    if (found.text[0] == '\0' && find_unexpected(dir->store_path, nothing, &found, err) != HF_OK)
        return HF_IO;
    if (found.text[0] != '\0')
        return refuse_damaged("it has data but no '" IDENTITY "' file", err);
    return HF_OK;
}

static enum hf_status make_directory(const char *path, struct hf_error *err)
{
    int fd;
    enum hf_status status = hf_directory_open(path, &fd, err);
    if (status == HF_OK)
        close(fd);
    return status;
}

static enum hf_status write_identity(const char *path, const struct hf_identity *identity,
                                     struct hf_error *err)
{
    int fd;
    if (hf_directory_open(path, &fd, err) != HF_OK)
        return HF_IO;
    struct hf_buffer bytes = {0};
    hf_identity_encode(identity, &bytes);
    enum hf_status status = hf_file_replace(fd, IDENTITY, hf_buffer_view(&bytes), err);
    hf_buffer_free(&bytes);
    close(fd);
    return status;
}

static enum hf_status initialise(const struct hf_config *config, struct hf_data_dir *dir,
                                 struct hf_error *err)
{
    enum hf_status status = check_unused(config, dir, err);
    if (status != HF_OK)
        return status;
    struct hf_contacts contacts;
    status = hf_contacts_load(dir->fd, &contacts, err);
    if (status == HF_CORRUPT && !has_subdirectory(dir, LOG) && !dir->is_refilling)
        return refuse_foreign(HF_CONTACTS_FILE, err);
    if (status != HF_OK && !may_initialise(config) && !dir->is_refilling)
        return refuse_uninitialised(err);

    dir->incarnation = hf_random_id();
    const struct hf_identity identity = {dir->incarnation, config->id, config->group_name};
    if (write_identity(dir->log_path, &identity, err) != HF_OK ||
        make_directory(dir->store_path, err) != HF_OK)
        return HF_IO;
    /* An interrupted start may have made the two without syncing them. */
    if (fsync(dir->fd) != 0)
        return hf_fail_errno(err, HF_IO, "sync it");
    return write_identity(config->data_path, &identity, err);
}

/* The caller words every failure but HF_IO. */
static enum hf_status load_identity(const struct hf_data_dir *dir, const char *name,
                                    struct hf_identity *identity, struct hf_error *err)
{
    struct hf_buffer bytes = {0};
    enum hf_status status = hf_file_load(dir->fd, name, HF_IDENTITY_SIZE_LIMIT, &bytes, err);
    if (status == HF_OK)
        status = hf_identity_decode(hf_buffer_view(&bytes), identity);
    hf_buffer_free(&bytes);
    return status;
}

/* HF_NOT_FOUND if there is none. */
static enum hf_status read_identity(const struct hf_data_dir *dir, struct hf_identity *identity,
                                    struct hf_error *err)
{
    enum hf_status status = load_identity(dir, IDENTITY, identity, err);
    if (status == HF_INCOMPATIBLE)
        return hf_fail(err, status,
                       "its format is newer than holdfast-server " HF_RELEASE
                       " can read: run the release that wrote it, or a later one");
    if (status != HF_CORRUPT && status != HF_TOO_LARGE)
        return status;
    /* Other programs have files of that name, and nobody should be told to delete those. */
    if (!has_subdirectory(dir, LOG) && !has_subdirectory(dir, STORE))
        return refuse_foreign(IDENTITY, err);
    return refuse_damaged("its '" IDENTITY "' file is damaged", err);
}

/* A failed read, or a link to a volume that is not mounted yet, is no reason to give up the data.
 */
static enum hf_status check_reachable(const struct hf_data_dir *dir, const char *name,
                                      struct hf_error *err)
{
    struct stat info;
    if (fstatat(dir->fd, name, &info, AT_SYMLINK_NOFOLLOW) != 0
            ? errno == ENOENT
            : fstatat(dir->fd, name, &info, 0) == 0)
        return HF_OK;
    return hf_fail_errno(err, HF_IO, "reach its '%s' directory", name);
}

static enum hf_status check_whole(const struct hf_data_dir *dir, uint64_t incarnation,
                                  struct hf_error *err)
{
    if (check_reachable(dir, LOG, err) != HF_OK || check_reachable(dir, STORE, err) != HF_OK)
        return HF_IO;
    if (!has_subdirectory(dir, LOG))
        return refuse_damaged("its '" LOG "' directory is missing", err);
    if (!has_subdirectory(dir, STORE))
        return refuse_damaged("its '" STORE "' directory is missing", err);
    struct hf_identity copy;
    enum hf_status status = load_identity(dir, LOG "/" IDENTITY, &copy, err);
    if (status == HF_IO || (status == HF_OK && copy.incarnation == incarnation))
        return status;
    return refuse_damaged("its '" LOG "' directory was emptied, replaced or damaged", err);
}

static enum hf_status resume(const struct hf_config *config, const struct hf_identity *identity,
                             struct hf_data_dir *dir, struct hf_error *err)
{
    if (!hf_id_equal(&identity->group_name, &config->group_name))
        return hf_fail(err, HF_INVALID,
                       "it belongs to group %s, not %s: correct --group, or choose another --data",
                       identity->group_name.text, config->group_name.text);
    if (!hf_id_equal(&identity->member, &config->id))
        return hf_fail(err, HF_INVALID,
                       "it belongs to member %s, not %s: correct --id, or choose another --data",
                       identity->member.text, config->id.text);
    enum hf_status status = check_whole(dir, identity->incarnation, err);
    if (status != HF_OK)
        return status;
    if (config->task == HF_TASK_INIT)
        return hf_fail(err, HF_INVALID, "it is already initialised: start without --init");
    /* An interrupted start may have renamed the identity into place without syncing that. */
    if (fsync(dir->fd) != 0)
        return hf_fail_errno(err, HF_IO, "sync it");
    dir->incarnation = identity->incarnation;
    return HF_OK;
}

static enum hf_status make_parents(const char *path, struct hf_error *err)
{
    for (const char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
        /* One that exists is not opened, for we may have no right to list it. */
        if (access(parent, F_OK) != 0 && make_directory(parent, err) != HF_OK)
            return HF_IO;
    }
    return HF_OK;
}

static enum hf_status lock(const struct hf_config *config, struct hf_data_dir *dir,
                           struct hf_error *err)
{
    const char *path = config->data_path;
    if (!may_initialise(config) && access(path, F_OK) != 0 && errno == ENOENT)
        return refuse_uninitialised(err);
    if (make_parents(path, err) != HF_OK || hf_directory_open(path, &dir->fd, err) != HF_OK)
        return HF_IO;
    if (flock(dir->fd, LOCK_EX | LOCK_NB) == 0)
        return HF_OK;
    if (errno != EWOULDBLOCK)
        return hf_fail_errno(err, HF_IO, "lock it");
    return hf_fail(err, HF_UNAVAILABLE,
                   "it is locked, because another holdfast-server uses it: stop that one, or "
                   "choose another --data");
}

enum other_copies {
    OTHERS_NONE,
    OTHERS_MAY_BE_BEHIND,
    OTHERS_WHOLE
};

static enum other_copies recall_others(const struct hf_config *config,
                                       const struct hf_data_dir *dir)
{
    struct hf_contacts contacts;
    if (hf_contacts_load(dir->fd, &contacts, NULL) != HF_OK)
        return config->founding.seat_count > 1 ? OTHERS_WHOLE : OTHERS_NONE;
    if (contacts.peer_count == 0)
        return OTHERS_NONE;
    return contacts.is_sole_copy ? OTHERS_MAY_BE_BEHIND : OTHERS_WHOLE;
}

bool hf_data_dir_can_refill(const struct hf_config *config, const struct hf_data_dir *dir)
{
    return recall_others(config, dir) == OTHERS_WHOLE && config->repairs_itself &&
           config->task == HF_TASK_SERVE;
}

const char *hf_data_dir_remedy(const struct hf_config *config, const struct hf_data_dir *dir)
{
    static const char *const remedies[] = {
        [OTHERS_NONE] =
            "put back a whole copy of the directory, or empty it to start again with no data",
        [OTHERS_MAY_BE_BEHIND] = "no other member is sure to have its newest writes, so keep the "
                                 "directory; `holdfast failover --force` goes on without them",
        [OTHERS_WHOLE] = "start with --repair auto or empty the directory, and the member refills "
                         "from the group",
    };
    return remedies[recall_others(config, dir)];
}

enum hf_status hf_data_dir_start_over(const struct hf_config *config, struct hf_data_dir *dir,
                                      const char *reason, struct hf_error *err)
{
    hf_log_error("this member gives up its data: %s", reason);
    dir->is_refilling = true;
    enum hf_status status = hf_set_aside(dir->fd, config->data_path, reason, err);
    return status == HF_OK ? initialise(config, dir, err) : status;
}

void hf_data_dir_end_refill(const struct hf_data_dir *dir)
{
    (void)unlinkat(dir->fd, HF_REFILLING, 0); /* Best effort: the next start tries again. */
}

/* Damage must not make us move the files of another member, or of another program. */
static bool seems_ours(const struct hf_config *config, const struct hf_data_dir *dir)
{
    struct hf_identity identity;
    if (load_identity(dir, IDENTITY, &identity, NULL) != HF_OK &&
        load_identity(dir, LOG "/" IDENTITY, &identity, NULL) != HF_OK)
        return hf_has_entry(dir->fd, LOG "/state") && hf_has_entry(dir->fd, STORE "/data.mdb");
    return hf_id_equal(&identity.member, &config->id) &&
           hf_id_equal(&identity.group_name, &config->group_name);
}

static enum hf_status mend(const struct hf_config *config, struct hf_data_dir *dir,
                           struct hf_error *err)
{
    struct hf_error damage = *err;
    if (hf_data_dir_can_refill(config, dir) && seems_ours(config, dir)) {
        hf_error_wrap(&damage, "its data directory is not whole");
        return hf_data_dir_start_over(config, dir, damage.message, err);
    }
    return hf_fail(err, HF_CORRUPT, "%s: %s", damage.message, hf_data_dir_remedy(config, dir));
}

static enum hf_status claim(const struct hf_config *config, struct hf_data_dir *dir,
                            struct hf_error *err)
{
    enum hf_status status = lock(config, dir, err);
    if (status == HF_OK)
        status = hf_set_aside_resume(dir->fd, config->data_path, err);
    if (status != HF_OK)
        return status;
    dir->is_refilling = hf_has_entry(dir->fd, HF_REFILLING);
    struct hf_identity identity;
    status = read_identity(dir, &identity, err);
    if (status == HF_NOT_FOUND)
        return initialise(config, dir, err);
    return status == HF_OK ? resume(config, &identity, dir, err) : status;
}

static void join(char path[PATH_MAX], const char *directory, const char *name)
{
    int size = snprintf(path, PATH_MAX, "%s/%s", directory, name);
    HF_ASSERT(size > 0 && size < PATH_MAX); /* --data leaves room. */
}

enum hf_status hf_data_dir_open(const struct hf_config *config, struct hf_data_dir *dir,
                                struct hf_error *err)
{
    *dir = (struct hf_data_dir){.fd = -1};
    join(dir->log_path, config->data_path, LOG);
    join(dir->store_path, config->data_path, STORE);

    enum hf_status status = claim(config, dir, err);
    if (status == HF_CORRUPT)
        status = mend(config, dir, err);
    if (status == HF_OK)
        return HF_OK;
    if (status == HF_IO)
        hf_error_advise(err, "give --data a directory that this user can write to");
    hf_error_wrap(err, "data directory '%s'", config->data_path);
    hf_data_dir_close(dir);
    return status;
}

void hf_data_dir_close(struct hf_data_dir *dir)
{
    if (dir->fd >= 0)
        close(dir->fd);
    dir->fd = -1;
}

enum hf_status hf_data_dir_open_to_read(const char *path, struct hf_data_dir *dir,
                                        struct hf_error *err)
{
    *dir = (struct hf_data_dir){.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (dir->fd < 0)
        return hf_fail_errno(err, HF_IO, "open %s", path);
    join(dir->log_path, path, LOG);
    join(dir->store_path, path, STORE);
    enum hf_status status = HF_OK;
    if (flock(dir->fd, LOCK_SH | LOCK_NB) != 0)
        status =
            errno == EWOULDBLOCK
                ? hf_fail(err, HF_UNAVAILABLE,
                          "'%s' is in use: stop its member first, or run `holdfast check`", path)
                : hf_fail_errno(err, HF_IO, "lock %s", path);
    else if (!hf_has_entry(dir->fd, IDENTITY) && !hf_data_dir_has_run(dir))
        status = hf_fail(err, HF_INVALID, "'%s' holds no member's data: give its --data", path);
    if (status != HF_OK)
        hf_data_dir_close(dir);
    return status;
}

enum hf_status hf_data_dir_verify(const struct hf_data_dir *dir, struct hf_error *err)
{
    struct hf_identity identity;
    enum hf_status status = read_identity(dir, &identity, err);
    if (status == HF_NOT_FOUND)
        return refuse_damaged("its '" IDENTITY "' file is missing", err);
    return status == HF_OK ? check_whole(dir, identity.incarnation, err) : status;
}

bool hf_data_dir_has_run(const struct hf_data_dir *dir)
{
    return hf_has_entry(dir->fd, LOG "/state") || hf_has_entry(dir->fd, STORE "/data.mdb");
}
