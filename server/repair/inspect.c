#include "server/repair/inspect.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/plural.h"
#include "replication/wal/verify.h"
#include "server/config/contacts.h"
#include "server/config/data_dir.h"
#include "server/repair/lost_file.h"
#include "server/storage/audit.h"

struct inspection {
    FILE *out;
    struct hf_error detail; /* Of the part in hand, whether or not it is sound. */
    enum hf_status verdict;
};

static void report(struct inspection *inspection, const char *part, enum hf_status status)
{
    const char *word = status == HF_OK ? "sound" : status == HF_CORRUPT ? "damaged" : "not checked";
    const char *detail = inspection->detail.message;
    fprintf(inspection->out, "%-12s %s%s%s\n", part, word, detail[0] == '\0' ? "" : ": ", detail);
    if (status == HF_CORRUPT || inspection->verdict == HF_OK)
        inspection->verdict = status;
    inspection->detail = (struct hf_error){0};
}

static void inspect_store_and_log(struct inspection *inspection, const struct hf_data_dir *dir)
{
    struct hf_error *detail = &inspection->detail;
    struct hf_audit_findings store;
    enum hf_status status = hf_audit_whole(dir->store_path, &store, detail);
    if (status == HF_OK)
        hf_error_set(detail, "%s, as of entry %" PRIu64,
                     hf_plural(store.key_count, "key", "keys").text, store.checkpoint.index);
    report(inspection, "store", status);

    uint64_t last_index = 0;
    status = hf_wal_inspect(dir->log_path, store.has_checkpoint ? &store.checkpoint : NULL,
                            &last_index, detail);
    if (status == HF_OK && last_index < store.target_index)
        status =
            hf_fail(detail, HF_CORRUPT, "it ends before entry %" PRIu64 ", which the store needs",
                    store.target_index);
    else if (status == HF_OK)
        hf_error_set(detail, "up to entry %" PRIu64, last_index);
    report(inspection, "log", status);
}

enum hf_status hf_inspect(const char *path, FILE *out, struct hf_error *err)
{
    struct hf_data_dir dir;
    enum hf_status status = hf_data_dir_open_to_read(path, &dir, err);
    if (status != HF_OK)
        return status;
    struct inspection inspection = {.out = out};
    status = hf_data_dir_verify(&dir, &inspection.detail);
    report(&inspection, "identity", status);
    /* A newer layout may look damaged to us, and a member that has never run has no files yet. */
    if (status != HF_INCOMPATIBLE && (status != HF_OK || hf_data_dir_has_run(&dir)))
        inspect_store_and_log(&inspection, &dir);
    struct hf_contacts contacts;
    if (faccessat(dir.fd, HF_CONTACTS_FILE, F_OK, 0) == 0)
        report(&inspection, HF_CONTACTS_FILE,
               hf_contacts_load(dir.fd, &contacts, &inspection.detail));
    if (faccessat(dir.fd, HF_LOST_FILE, F_OK, 0) == 0)
        report(&inspection, HF_LOST_FILE, hf_lost_file_verify(dir.fd, &inspection.detail));
    hf_data_dir_close(&dir);
    if (inspection.verdict == HF_OK)
        return HF_OK;
    return hf_fail(err, inspection.verdict, "data directory '%s' %s", path,
                   inspection.verdict == HF_CORRUPT ? "is damaged" : "could not be checked whole");
}
