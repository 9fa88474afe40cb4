/* Starting a member from what its disk holds, and stopping it. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "server/member/state.h"

#define LARGEST_SEGMENT (16 * HF_MIB)

#define LEAST_STORE_RESERVE (8 * HF_MIB) /* What one large transaction of LMDB may take. */

enum {
    DISK_PER_CHECKPOINT = 16,
    DISK_PER_RESERVE = 8,
    RESERVED_SEGMENT_COUNT = 3,
};

static void wake_loop(void *context)
{
    (void)uv_async_send(context);
}

/* Spreads the members evenly over the interval between two checkpoints. */
static size_t head_start(const struct hf_config *config, const struct hf_group *group,
                         size_t checkpoint_size)
{
    size_t rank = 0;
    while (rank + 1 < group->seat_count && !hf_id_equal(&group->seats[rank].member, &config->id))
        rank++;
    return checkpoint_size / group->seat_count * rank;
}

static enum hf_status open_files(struct hf_member *member, const struct hf_member_options *options,
                                 struct hf_error *err)
{
    /* The reserves follow the checkpoint size, and must leave most of a small disk for data. */
    struct hf_volume volume;
    if (hf_volume_measure(options->dir->fd, &volume, err) != HF_OK)
        return HF_IO;
    size_t checkpoint_size =
        hf_min(member->config->checkpoint_size, volume.size / DISK_PER_CHECKPOINT);
    size_t segment_size = hf_min(checkpoint_size / 8, LARGEST_SEGMENT);
    member->checkpoint_size = checkpoint_size;
    member->segment_size = segment_size;
    struct hf_store_options store = {
        .path = options->dir->store_path,
        .checkpoint_size = checkpoint_size,
        .head_start = head_start(member->config, &member->membership.remembered, checkpoint_size),
        .key_cache_size = member->config->key_cache_size,
        .reads_ahead = member->config->reads_ahead,
        .reserve_size = hf_min(hf_max(checkpoint_size / 4, LEAST_STORE_RESERVE),
                               volume.size / DISK_PER_RESERVE),
        .wake = wake_loop,
        .context = options->wake,
    };
    enum hf_status status = hf_store_open(&store, &member->store, err);
    if (status != HF_OK)
        return status;

    const struct hf_checkpoint *checkpoint = hf_store_checkpoint(member->store);
    struct hf_wal_options wal = {
        .path = options->dir->log_path,
        .segment_size = segment_size,
        .spare_limit = checkpoint_size / segment_size + 4, /* What one checkpoint releases. */
        .reserve_count = RESERVED_SEGMENT_COUNT,
        .checkpoint = checkpoint->position,
        .wake = wake_loop,
        .context = options->wake,
    };
    status = hf_wal_open(&wal, &member->wal, err);
    if (status == HF_OK && hf_wal_last_index(member->wal) < checkpoint->target_index)
        return hf_fail(err, HF_CORRUPT,
                       "the log ends before entry %" PRIu64 ", which the store needs",
                       checkpoint->target_index);
    return status;
}

static enum hf_status recover(struct hf_member *member, struct hf_error *err)
{
    const struct hf_checkpoint *checkpoint = hf_store_checkpoint(member->store);
    struct hf_wal_vote vote = hf_wal_recovered_vote(member->wal);
    struct hf_replica_options options = {
        .id = member->config->id,
        .incarnation = member->incarnation,
        .seed = hf_random_id(),
        .max_lag_us = member->config->max_lag_ms * HF_US_PER_MS,
        .now = member->now,
        .founding = &member->membership.remembered,
        .joining = !member->membership.may_found,
        .vote.epoch = vote.epoch,
        .base = hf_wal_base(member->wal),
        .checkpoint = checkpoint->position,
        .checkpoint_time_ms = checkpoint->time_ms,
        .checkpoint_group = checkpoint->group,
        .committed_index = checkpoint->target_index,
    };
    (void)hf_id_parse(hf_slice_of_text(vote.member), &options.vote.member);
    options.epochs = hf_wal_recovered_epochs(member->wal, &options.epoch_count);
    member->replica = hf_replica_create(&options);
    if (member->replica == NULL)
        return hf_fail(err, HF_CORRUPT, "the store's list of members is malformed");
    member->view = hf_replica_view(member->replica);

    hf_member_replay(member, checkpoint->position.index + 1, true);
    if (member->failed)
        return hf_fail(err, member->failure_status, "%s", member->failure.message);
    hf_store_measure(member->store); /* Now, while nobody waits for the loop. */
    hf_member_update_room(member);
    return HF_OK;
}

static void set_credentials(struct hf_member *member)
{
    const struct hf_config *config = member->config;
    member->credentials = (struct hf_credentials){
        .id = config->id,
        .group_name = config->group_name,
        /* Were it left empty, a stranger could get round the password by posing as a peer. */
        .secret = hf_secret_view(config->secret.size > 0 ? &config->secret : &config->password),
        .founding = &config->founding,
        .group = member->view->group,
        .remembered_group_id = member->membership.contacts.group_id,
        .doorkeeper = hf_member_doorkeeper(member),
        .other_secret = hf_secret_view(&config->other_secret),
        .tls = config->tls,
    };
}

void hf_member_review_secrets(struct hf_member *member)
{
    member->credentials.secret = hf_secret_view(&member->config->secret);
    member->credentials.other_secret = hf_secret_view(&member->config->other_secret);
    hf_links_review_secrets(hf_member_links(member));
}

enum hf_status hf_member_open(const struct hf_member_options *options, struct hf_member **opened,
                              struct hf_error *err)
{
    struct hf_member *member = hf_alloc(sizeof(*member));
    member->config = options->config;
    member->dir = options->dir;
    member->repair.is_refilling = options->dir->is_refilling;
    hf_list_init(&member->lost.savings);
    member->loop = options->loop;
    member->incarnation = options->dir->incarnation;
    member->boot_id = hf_random_id();
    member->now = (struct hf_instant){hf_clock_us(), hf_wall_ms()};

    struct hf_error cause;
    enum hf_status status = hf_membership_load(member, options->dir->fd, &cause);
    if (status == HF_OK)
        status = open_files(member, options, &cause);
    if (status == HF_OK)
        status = recover(member, &cause);
    if (status == HF_OK) {
        set_credentials(member);
        status = hf_membership_start(member, &cause);
    }
    if (status == HF_OK)
        status = hf_lost_open(member, &cause);
    if (status != HF_OK) {
        hf_member_free(member);
        return hf_fail(err, status, "%s", cause.message);
    }
    if (member->view->group->id == 0 && hf_links_peer_count(member->links) > 0)
        hf_log_info("this member is empty: it waits for a primary%s",
                    member->membership.may_found ? ", or for all members to found the group"
                                                 : " to refill it");
    hf_scrub_open(member);
    *opened = member;
    return HF_OK;
}

void hf_member_observe(struct hf_member *member, struct hf_observer observer)
{
    member->observer = observer;
}

void hf_member_stop(struct hf_member *member)
{
    member->is_stopped = true;
    hf_copy_end_all(member);
    hf_links_stop(member->links);
}

void hf_member_free(struct hf_member *member)
{
    if (member == NULL)
        return;
    hf_membership_close(member);
    hf_links_free(member->links);
    hf_wal_close(member->wal);
    hf_lost_close(member);
    hf_store_close(member->store);
    hf_replica_free(member->replica);
    hf_buffer_free(&member->payload);
    free(member);
}
