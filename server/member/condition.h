/* What a member knows of its own files, and the primary of everybody's: the secondaries tell it
 * with each answer to a heartbeat. Threads: the loop's. */
#pragma once

#include "server/member/member.h"
#include "server/storage/digest.h"

struct hf_condition {
    bool is_damaged;      /* It has found damage, and has not given up its data yet. */
    bool cannot_refill;   /* Nor would it, if it were let go. */
    uint64_t scrubbed_ms; /* When its scrub last finished, by its wall clock; or 0. */
    uint64_t lost_count;  /* Records in its file of lost writes. */
    struct hf_store_digest digest;
};

/* Returns false if this member has not heard of that one's lately. */
bool hf_member_condition(const struct hf_member *member, const struct hf_id *id,
                         struct hf_condition *condition);

/* One check runs at a time, for a new marker abandons the last one's digests. Beginning logs a
 * marker and returns its position, or {0, 0} while another check runs; only while the member can
 * read. A check that is not prolonged every second, as when its client has left, is over. */
struct hf_position hf_member_begin_check(struct hf_member *member);
void hf_member_prolong_check(struct hf_member *member);
void hf_member_end_check(struct hf_member *member);
