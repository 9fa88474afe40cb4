/* What the files of this folder share. Private to it. */
#pragma once

#include <inttypes.h>

#include "replication/wal/wal.h"
#include "server/member/backup.h"
#include "server/member/copy.h"
#include "server/member/elections.h"
#include "server/member/group_commit.h"
#include "server/member/health.h"
#include "server/member/lost.h"
#include "server/member/member.h"
#include "server/member/membership.h"
#include "server/member/repair.h"
#include "server/member/scrub.h"
#include "server/member/versions.h"

/* A link with this much queued is sent no more entries or parts of a copy. */
#define HF_LINK_BACKLOG_LIMIT HF_MIB

struct hf_member {
    const struct hf_config *config;
    const struct hf_data_dir *dir;
    uv_loop_t *loop;
    uint64_t incarnation;
    uint64_t boot_id;
    struct hf_observer observer;
    struct hf_instant now;

    struct hf_replica *replica;
    const struct hf_replica_view *view;
    struct hf_wal *wal;
    struct hf_store *store;
    struct hf_credentials credentials;
    struct hf_links *links;
    struct hf_membership membership;
    struct hf_member_version versions[HF_PEER_LIMIT];

    struct hf_wal_cursor cursors[HF_PEER_LIMIT]; /* One for each peer. */
    struct hf_outgoing_copy outgoing[HF_PEER_LIMIT];
    struct hf_incoming_copy incoming;
    struct hf_backup backups[HF_BACKUP_LIMIT];
    struct hf_buffer payload;
    struct hf_group_commit group_commit;
    uint64_t followed_index; /* How far follower.h has read. */
    bool round_wanted;
    bool has_room;          /* In the log and the overlay. */
    size_t checkpoint_size; /* As configured, or less on a small disk. */
    size_t segment_size;
    struct hf_monitor monitor;

    struct hf_elections elections;
    bool mode_reported; /* In the operator's log. */
    enum hf_mode reported_mode;
    enum hf_failover reported_failover;
    bool failed;
    struct hf_error failure;
    enum hf_status failure_status;
    bool is_stopped;
    struct hf_repair repair;
    struct hf_scrub scrub;
    struct hf_lost lost;
};

/* Gives the core an event, at the member's time, and carries out its actions. */
void hf_member_step(struct hf_member *member, struct hf_event event);

/* Applies the log from `first_index` to the store. At start the core is shown it too. */
void hf_member_replay(struct hf_member *member, uint64_t first_index, bool recovering);

void hf_member_update_room(struct hf_member *member);

struct hf_link_handlers hf_member_link_handlers(struct hf_member *member);

/* Queues entries for each secondary. Returns true if one could take more at once. */
bool hf_member_stream(struct hf_member *member);
void hf_member_release_log(struct hf_member *member);

/* Releases the log as far as an entry that could not be read, if the checkpoint has passed it. */
bool hf_member_disown_entry(struct hf_member *member, uint64_t index, const struct hf_error *cause);

/* Whether the peer is up, and still needs entries from behind our checkpoint. */
bool hf_member_peer_is_catching_up(struct hf_member *member, size_t peer);

/* For the operator's log. */
void hf_report_news(const struct hf_news *news);
void hf_report_mode(struct hf_member *member);
