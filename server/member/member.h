/* One member of a group: the replication core, wired to the write log, the store and the links.
 * It knows nothing of clients; an observer hears what concerns them.
 *
 * Each pass of the event loop reads sockets, begins the member's pass, serves clients, and ends the
 * pass. What the clients wrote in between shares one sync, and one send to each secondary.
 *
 * A failure of the disk is latched: the member does nothing more, and the server must stop.
 * Threads: the loop's. */
#pragma once

#include "base/timings.h"
#include "replication/core/replica.h"
#include "replication/links/links.h"
#include "server/config/data_dir.h"
#include "server/member/payload.h"
#include "server/storage/store.h"

#define HF_REMOVED_TEXT                                                                            \
    "member %s was removed from its group, or replaced: to add this machine again, empty its "     \
    "data directory and start it with --join"

struct hf_member;

/* Only the first may call back into the member. */
struct hf_observer {
    enum hf_verdict (*on_forward_message)(void *context, struct hf_link *link,
                                          const Hf__Envelope *envelope, struct hf_slice attachment);
    void (*on_forward_change)(void *context, struct hf_link *link);
    /* A request that this run of the member forwarded is in its log, perhaps uncommitted. The
     * store has every entry before this one, and not this one. */
    void (*on_receipt)(void *context, const struct hf_payload *payload,
                       const struct hf_entry *entry);
    /* A full copy stands in for part of the log, whose receipts will never be seen. */
    void (*on_copy_installed)(void *context);
    void *context;
};

struct hf_member_options {
    const struct hf_config *config; /* Must outlive the member. */
    const struct hf_data_dir *dir;
    uv_loop_t *loop;
    uv_async_t *wake; /* Signalled by background threads that need a pass of the loop. */
};

/* Recovers the log and the store; a newcomer then runs the loop until it has joined. On HF_OK the
 * caller sets an observer before the loop runs, and ends the member with hf_member_stop() and, once
 * the loop has run dry, hf_member_free(). */
enum hf_status hf_member_open(const struct hf_member_options *options, struct hf_member **opened,
                              struct hf_error *err);
void hf_member_observe(struct hf_member *member, struct hf_observer observer);
void hf_member_stop(struct hf_member *member);
void hf_member_free(struct hf_member *member); /* Accepts NULL. */

void hf_member_begin_pass(struct hf_member *member);

/* Sets the new entries on their way to the disks. The end of a pass does that too, but a caller
 * with replies to send has the disks work meanwhile. Returns true if another pass is due at once.
 */
bool hf_member_send_off(struct hf_member *member);

/* Returns when the next pass is due, if no socket or wake brings it sooner; 0 for at once. */
uint64_t hf_member_end_pass(struct hf_member *member);

/* The first is for a failure that is never damage. With the second, HF_CORRUPT is. */
void hf_member_fail(struct hf_member *member, const struct hf_error *err);
void hf_member_fail_as(struct hf_member *member, enum hf_status status, const struct hf_error *err);
const struct hf_error *hf_member_failure(const struct hf_member *member); /* NULL if none. */

/* Fails the member because its history is the group's only up to `shared_index`. The writes after
 * that are saved, its files are set aside, and the server starts it again, empty. */
void hf_member_give_up(struct hf_member *member, const char *reason, uint64_t shared_index);

/* Once it is stopped and the loop has run dry: closes the log, and tells how the member ended.
 * HF_CORRUPT if it is damaged, and HF_CONFLICT if it has given up and its lost writes are saved.
 * HF_REFUSED while there is no room for those; it may then be called again. */
enum hf_status hf_member_conclude(struct hf_member *member, struct hf_error *err);

/* The member's idea of the time moves only here, and when a pass begins or a message arrives. */
uint64_t hf_member_read_clock(struct hf_member *member);
uint64_t hf_member_now_us(const struct hf_member *member);

/* All borrowed for the member's life. */
const struct hf_replica *hf_member_replica(const struct hf_member *member);
const struct hf_replica_view *hf_member_view(const struct hf_member *member);
struct hf_store *hf_member_store(const struct hf_member *member);
/* Call after the config's secrets have changed. */
void hf_member_review_secrets(struct hf_member *member);

struct hf_links *hf_member_links(const struct hf_member *member);
const struct hf_id *hf_member_id(const struct hf_member *member);
uint64_t hf_member_boot_id(const struct hf_member *member);
uint64_t hf_member_incarnation(const struct hf_member *member);

struct hf_timings hf_member_sync_timings(const struct hf_member *member); /* Of its write log. */

/* The group in force or, on a member that is empty, the one that it was told of. */
const struct hf_group *hf_member_group(const struct hf_member *member);

/* Where clients reach that member; NULL if there is no such member. */
const struct hf_address *hf_member_address(const struct hf_member *member, const struct hf_id *id);

/* A number that changes whenever the members or their addresses may have. Never 0. */
uint64_t hf_member_revision(const struct hf_member *member);

/* Whether that is a member, or was until a removal that has yet to commit. Once this member itself
 * is not, the server must stop. */
bool hf_member_lists(const struct hf_member *member, const struct hf_id *id);

/* Whether it is a primary that --min-copies obliges to refuse writes. */
bool hf_member_lacks_copies(const struct hf_member *member);

/* Whether a committed entry is on as many disks as --min-copies asks of an acknowledged write. */
bool hf_member_has_enough_copies(const struct hf_member *member, uint64_t index);

/* Reading needs a primary that is serving and is not about to step down. Writing also needs room in
 * the log and the overlay, and secondaries that keep up. */
bool hf_member_can_read(const struct hf_member *member);
bool hf_member_can_write(const struct hf_member *member);

/* Whether a primary must refuse new data, to keep the last of a disk for removing some. */
enum hf_shortage {
    HF_SHORTAGE_NONE,
    HF_SHORTAGE_HERE,
    HF_SHORTAGE_ELSEWHERE, /* On secondaries without which there is no majority. */
};
enum hf_shortage hf_member_shortage(const struct hf_member *member);

/* Whether its store is whole, as far as it knows. */
bool hf_member_is_sound(const struct hf_member *member);

/* Whether it is a secondary whose store can be read, however old that is. */
bool hf_member_can_read_stale(const struct hf_member *member);

/* Appends a DATA entry and applies it. Only while the member can write or, for the few bytes that
 * a read logs when it finds a key expired, read. */
void hf_member_propose(struct hf_member *member, const struct hf_payload *payload);

/* What a reply waits for: the entries that it wrote or saw, and a round of heartbeats or none. */
struct hf_gate {
    uint64_t epoch;
    uint64_t index;
    uint64_t round;
    bool needs_two_copies;
};

/* What shows that we were still the primary after the request arrived. */
enum hf_evidence {
    HF_EVIDENCE_ENTRY, /* Its own entry. */
    HF_EVIDENCE_LEASE, /* The lease or, if that has lapsed, a round. */
    HF_EVIDENCE_ROUND, /* A round, which trusts no clock. */
};

/* The clock must have been read since the request arrived. */
struct hf_gate hf_member_gate(struct hf_member *member, uint64_t index, enum hf_evidence evidence);

/* A gate opens within the office that made it, or never. */
bool hf_member_is_open(const struct hf_member *member, const struct hf_gate *gate);

/* Whether a gate would be open but for a second copy, which the group no longer makes. */
bool hf_member_is_stranded(const struct hf_member *member, const struct hf_gate *gate);

/* Makes the change if the core allows it. Otherwise *err says why not. */
enum hf_ruling hf_member_amend(struct hf_member *member, const struct hf_amendment *amendment,
                               struct hf_error *err);

/* As HF_EVENT_STAND, HF_EVENT_STOP and HF_EVENT_FORCE. The last returns false if it may not. */
void hf_member_stand(struct hf_member *member);
void hf_member_take_leave(struct hf_member *member);
bool hf_member_force(struct hf_member *member);

/* As HF_EVENT_HAND_OVER and HF_EVENT_SET_MODE. */
void hf_member_hand_over(struct hf_member *member, const struct hf_id *heir, uint64_t limit_us);
void hf_member_set_mode(struct hf_member *member, enum hf_mode mode);
