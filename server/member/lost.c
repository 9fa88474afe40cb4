#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/plural.h"
#include "server/member/state.h"
#include "server/repair/losses.h"
#include "server/repair/lost_file.h"

#define LOOK_INTERVAL_US UINT64_C(1000000)

enum cause {
    CAUSE_CUT,
    CAUSE_COPY, /* Nobody can tell any longer which of the entries the group kept. */
    CAUSE_HISTORY
};

struct saving {
    struct hf_list link;
    const struct hf_data_dir *dir;
    const char *data_path;
    enum cause cause;
    bool is_async; /* As of the entry that is being read. */
    bool has_doubt;
    struct hf_losses losses;
    uint64_t file_count;
    atomic_bool done;
};

static bool says_async(struct hf_slice payload)
{
    struct hf_group group;
    return hf_group_decode(payload, &group) && group.mode == HF_MODE_ASYNC;
}

/* On the log's writer thread, for as long as there is one. */
static enum hf_status write_file(void *context, struct hf_error *err)
{
    struct saving *saving = context;
    enum hf_status status = hf_lost_file_add(
        saving->dir->fd, hf_buffer_view(&saving->losses.records), &saving->file_count, err);
    if (status != HF_OK)
        return status;
    hf_log_warning("saved %s that %s: list them with `holdfast lost %s`",
                   hf_plural(saving->losses.count, "write", "writes").text,
                   saving->has_doubt ? "may have been acknowledged and lost"
                                     : "were acknowledged and are lost",
                   saving->data_path);
    atomic_store(&saving->done, true);
    return HF_OK;
}

static void take_entry(const struct hf_member *member, struct saving *saving,
                       const struct hf_entry *entry)
{
    struct hf_payload payload;
    if (entry->kind == HF_ENTRY_GROUP && !says_async(entry->payload))
        saving->is_async = false; /* Async would hold only once it had committed. */
    if (entry->kind != HF_ENTRY_DATA || !hf_payload_read(entry->payload, &payload))
        return;

    struct hf_position acknowledged = member->lost.acknowledged;
    bool is_ours = entry->position.epoch == acknowledged.epoch;
    bool is_certain = is_ours && entry->position.index <= acknowledged.index;
    if (saving->cause == CAUSE_HISTORY) /* What we never answered, a later primary may have. */
        is_certain |= entry->position.index <= member->view->commit_index;
    else if (is_ours ? !is_certain : !saving->is_async)
        return;
    is_certain &= saving->cause != CAUSE_COPY;
    saving->has_doubt |= !is_certain;
    hf_losses_add(&saving->losses, entry, payload.effects, is_certain);
}

static void read_log(struct hf_member *member, struct saving *saving, uint64_t index)
{
    uint64_t base_index = hf_wal_base(member->wal).index;
    uint64_t last_index = hf_wal_last_index(member->wal);
    if (index <= base_index) {
        hf_losses_add_gap(&saving->losses, index, base_index);
        index = base_index + 1;
    }
    struct hf_wal_cursor cursor = {0};
    struct hf_slice run;
    while (index <= last_index &&
           hf_wal_read(member->wal, &cursor, index, HF_MIB, &run, NULL) == HF_OK) {
        for (struct hf_entry entry; hf_entry_take(&run, &entry); index++)
            take_entry(member, saving, &entry);
    }
    if (index <= last_index)
        hf_losses_add_gap(&saving->losses, index, last_index);
    hf_losses_end(&saving->losses);
}

static void free_saving(struct saving *saving)
{
    hf_losses_free(&saving->losses);
    free(saving);
}

static void save_after(struct hf_member *member, uint64_t last_kept_index, enum cause cause)
{
    const struct hf_summary *summary = hf_store_summary(member->store);
    struct saving *saving = hf_alloc(sizeof(*saving));
    saving->dir = member->dir;
    saving->data_path = member->config->data_path;
    saving->cause = cause;
    saving->is_async = says_async(hf_buffer_view(&summary->group));
    hf_losses_begin(&saving->losses, summary);
    read_log(member, saving, last_kept_index + 1);
    if (saving->losses.count == 0) {
        free_saving(saving);
        return;
    }
    hf_list_init(&saving->link);
    hf_list_add(&member->lost.savings, &saving->link);
    hf_wal_interpose(member->wal, (struct hf_wal_errand){write_file, saving});
}

void hf_lost_save_cut(struct hf_member *member, uint64_t last_kept_index)
{
    save_after(member, last_kept_index, CAUSE_CUT);
}

void hf_lost_save_before_copy(struct hf_member *member)
{
    /* Any other member is merely behind, as a rule. */
    const struct hf_replica_view *view = member->view;
    if (view->last.epoch == member->lost.led_epoch && view->last.index > view->commit_index)
        save_after(member, view->commit_index, CAUSE_COPY);
}

void hf_lost_save_history(struct hf_member *member, uint64_t shared_index)
{
    if (shared_index < hf_wal_last_index(member->wal))
        save_after(member, shared_index, CAUSE_HISTORY);
}

enum hf_status hf_lost_open(struct hf_member *member, struct hf_error *err)
{
    struct hf_wal_vote vote = hf_wal_recovered_vote(member->wal);
    if (strcmp(vote.member, member->config->id.text) == 0)
        member->lost.led_epoch = vote.epoch;
    enum hf_status status = hf_lost_file_count(member->dir->fd, &member->lost.count, err);
    if (status != HF_CORRUPT)
        return status;
    hf_log_warning("%s", err->message); /* No refill could mend it, and nothing depends on it. */
    return HF_OK;
}

static void collect_saved(struct hf_lost *lost)
{
    while (hf_lost_is_saving(lost)) {
        struct saving *oldest = HF_CONTAINER_OF(lost->savings.next, struct saving, link);
        if (!atomic_load(&oldest->done))
            return;
        lost->count = oldest->file_count;
        free_saving(HF_CONTAINER_OF(hf_list_pop(&lost->savings), struct saving, link));
    }
}

void hf_lost_poll(struct hf_member *member)
{
    struct hf_lost *lost = &member->lost;
    collect_saved(lost);
    if (lost->count == 0 || member->now.us < lost->next_look_us)
        return;
    lost->next_look_us = member->now.us + LOOK_INTERVAL_US;
    if (faccessat(member->dir->fd, HF_LOST_FILE, F_OK, 0) != 0)
        lost->count = 0;
}

enum hf_status hf_lost_save_rest(struct hf_member *member, struct hf_error *err)
{
    struct hf_lost *lost = &member->lost;
    for (collect_saved(lost); hf_lost_is_saving(lost); collect_saved(lost)) {
        enum hf_status status =
            write_file(HF_CONTAINER_OF(lost->savings.next, struct saving, link), err);
        if (status != HF_OK)
            return status;
    }
    return HF_OK;
}

void hf_lost_close(struct hf_member *member)
{
    struct hf_lost *lost = &member->lost;
    while (hf_lost_is_saving(lost))
        free_saving(HF_CONTAINER_OF(hf_list_pop(&lost->savings), struct saving, link));
}
