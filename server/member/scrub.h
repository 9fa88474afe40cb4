/* The scrub: passes over all of the member's files, to find damage in what nobody reads. The loop
 * hands one slice at a time to libuv's threads, and rests for as long as --scrub-rate asks.
 * Private to this folder. */
#pragma once

#include "replication/wal/verify.h"
#include "server/member/member.h"
#include "server/storage/audit.h"

struct hf_scrub {
    enum hf_scrub_stage {
        HF_SCRUB_RESTING,
        HF_SCRUB_IDENTITY, /* And the vote. */
        HF_SCRUB_STORE,
        HF_SCRUB_LOG
    } stage;
    uint64_t due_us;
    uint64_t began_us;
    uint64_t end_index;   /* The log's last entry when its turn came. */
    uint64_t finished_ms; /* By the wall clock; 0 until a pass has found everything sound. */
    bool is_busy;
    bool is_outdated; /* A full copy came while the slice was out. */

    /* The slice's, while it is out. */
    uv_work_t work;
    struct hf_disk *disk;
    struct hf_audit audit;
    struct hf_wal_stretch stretch;
    uint64_t size;
    enum hf_status status;
    struct hf_error error;
};

void hf_scrub_open(struct hf_member *member);

/* Returns when it is next due. */
uint64_t hf_scrub_poll(struct hf_member *member);
