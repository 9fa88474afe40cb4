#include "base/clock.h"
#include "base/log.h"
#include "server/member/pool.h"
#include "server/member/state.h"

#define SLICE_SIZE (256 * HF_KIB)
#define FIRST_REST_US (60 * HF_US_PER_S) /* A member that has just started has better to do. */

enum {
    /* Keys are read a page at a time, which takes far more CPU for each byte than values do. */
    KEYS_SLOWDOWN = 4
};

static struct hf_member *member_of(uv_work_t *work)
{
    return HF_CONTAINER_OF(work, struct hf_member, scrub.work);
}

static uint64_t interval_us(const struct hf_member *member)
{
    return member->config->scrub_interval_ms * HF_US_PER_MS;
}

/* On one of libuv's threads. */
static void read_slice(uv_work_t *work)
{
    struct hf_member *member = member_of(work);
    struct hf_scrub *scrub = &member->scrub;
    scrub->size = SLICE_SIZE;
    if (scrub->stage == HF_SCRUB_STORE) {
        scrub->status = hf_audit_continue(&scrub->audit, scrub->disk, member->dir->store_path,
                                          &scrub->size, &scrub->error);
    } else if (scrub->stage == HF_SCRUB_LOG) {
        scrub->status = hf_wal_verify(member->wal, &scrub->stretch, &scrub->error);
        scrub->size = scrub->stretch.read_size;
    } else {
        scrub->size = 0;
        scrub->status = hf_data_dir_verify(member->dir, &scrub->error);
        if (scrub->status == HF_OK)
            scrub->status = hf_wal_verify_vote(member->wal, &scrub->error);
    }
}

static void rest(struct hf_member *member)
{
    member->scrub.stage = HF_SCRUB_RESTING;
    member->scrub.due_us =
        hf_max(member->scrub.due_us, member->scrub.began_us + interval_us(member));
}

/* Returns false if the pass cannot go on. */
static bool judge_failure(struct hf_member *member)
{
    struct hf_scrub *scrub = &member->scrub;
    if (scrub->status != HF_CORRUPT) {
        hf_log_warning("the scrub could not finish, and will begin again: %s",
                       scrub->error.message);
        return false;
    }
    if (scrub->stage == HF_SCRUB_LOG &&
        (!hf_wal_confirm_damage(member->wal, &scrub->stretch) ||
         hf_member_disown_entry(member, scrub->stretch.damaged_index, &scrub->error))) {
        scrub->stretch.last_index = scrub->stretch.damaged_index;
        return true;
    }
    hf_repair_note_damage(member, &scrub->error);
    return false;
}

static uint64_t pause_after_slice_us(const struct hf_member *member)
{
    const struct hf_scrub *scrub = &member->scrub;
    bool is_among_keys = scrub->stage == HF_SCRUB_STORE && scrub->audit.stage == HF_AUDIT_KEYS;
    uint64_t weight = is_among_keys ? KEYS_SLOWDOWN : 1;
    return weight * scrub->size * HF_US_PER_S / member->config->scrub_rate;
}

static void take_slice(uv_work_t *work, int cancelled)
{
    (void)cancelled;
    struct hf_member *member = member_of(work);
    struct hf_scrub *scrub = &member->scrub;
    scrub->is_busy = false;
    scrub->due_us = hf_member_read_clock(member) + pause_after_slice_us(member);
    if (member->is_stopped || scrub->is_outdated || hf_copy_is_installing(member))
        return;
    if (scrub->status != HF_OK && !judge_failure(member)) {
        rest(member);
    } else if (scrub->stage == HF_SCRUB_IDENTITY) {
        scrub->stage = HF_SCRUB_STORE;
        scrub->audit = (struct hf_audit){0};
    } else if (scrub->stage == HF_SCRUB_STORE && scrub->audit.stage == HF_AUDIT_DONE) {
        scrub->stage = HF_SCRUB_LOG;
        scrub->stretch = (struct hf_wal_stretch){0};
        scrub->end_index = hf_wal_last_index(member->wal);
    }
}

/* Returns false if the pass is over. */
static bool prepare_slice(struct hf_member *member)
{
    struct hf_scrub *scrub = &member->scrub;
    if (scrub->stage == HF_SCRUB_RESTING || scrub->is_outdated) {
        scrub->stage = HF_SCRUB_IDENTITY;
        scrub->began_us = member->now.us;
        scrub->is_outdated = false;
    }
    if (scrub->stage == HF_SCRUB_STORE)
        scrub->disk = hf_store_lend_disk(member->store);
    return scrub->stage != HF_SCRUB_LOG ||
           (scrub->stretch.last_index < scrub->end_index &&
            hf_wal_find_stretch(member->wal, scrub->stretch.last_index + 1, &scrub->stretch));
}

void hf_scrub_open(struct hf_member *member)
{
    member->scrub.due_us = member->now.us + hf_min(FIRST_REST_US, interval_us(member));
}

uint64_t hf_scrub_poll(struct hf_member *member)
{
    struct hf_scrub *scrub = &member->scrub;
    if (member->config->scrub_rate == 0 || scrub->is_busy || member->repair.is_damaged ||
        hf_copy_is_installing(member))
        return UINT64_MAX;
    if (member->now.us < scrub->due_us)
        return scrub->due_us;
    if (prepare_slice(member)) {
        scrub->is_busy = true;
        (void)hf_queue_work(member->loop, &scrub->work, read_slice, take_slice);
    } else {
        scrub->finished_ms = member->now.wall_ms;
        rest(member);
    }
    return scrub->due_us;
}
