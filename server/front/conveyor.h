/* One connection's requests, from when they are parsed until their replies leave, in order.
 *
 *                 run here                     its gate opens
 *     QUEUED ----------------> HELD ------------------------------> ANSWERED --> the socket
 *       ^    \-------------->  AWAY  ------------------------------/
 *       |       forwarded        |         the primary answers
 *       +------------------------+
 *        a new route, and the log shows that neither it nor a later one took effect
 *
 * So a failover is a pause to the client, and each write applies once. What came before a write
 * that took effect must not run again, and so needs a reply in hand. Replies made here are; for the
 * rest, every forwarded write leaves a receipt in the log, and waits for the reads before it. It
 * need not wait for a lookup just before it: when the receipt comes, our own data is what the write
 * saw, and gives a reply that stands or falls with the write. A write that declines leaves no
 * receipt, and so the lack of one, before a write that took effect, shows what its reply was.
 *
 * A request that may wait is PARKED on its way to HELD, or stays AWAY, and nothing behind it begins
 * until it has its reply.
 *
 * Threads: the loop's. */
#pragma once

#include "base/socket.h"
#include "server/commands/audience.h"
#include "server/commands/sentinel.h"
#include "server/commands/slowlog.h"
#include "server/front/budget.h"
#include "server/front/executor.h"
#include "server/front/freshness.h"
#include "server/front/logins.h"
#include "server/front/parcel.h"
#include "server/front/queue.h"
#include "server/front/shedder.h"
#include "server/front/turns.h"

#define HF_DOZE_US UINT64_C(100000)
/* How long a command waits for a primary that it can do without. An election is over by then. */
#define HF_PATIENCE_US UINT64_C(1000000)

/* From a request's arrival until its reply is ready. */
struct hf_request_timings {
    struct hf_timings reads;
    struct hf_timings writes;
};

/* What every conveyor shares. */
struct hf_dispatch {
    struct hf_executor executor;
    struct hf_route route;
    struct hf_freshness freshness;
    struct hf_logins logins;
    struct hf_budget budget;
    struct hf_stats stats;
    size_t waiting_count; /* Conveyors that are `waiting`. */
    struct hf_arena arena;

    struct hf_shedder shedder;
    struct hf_refusal overloaded;
    struct hf_refusal overdue;
    struct hf_turns turns;
    uint64_t unheard_us;  /* From when input may lie unread, until the sockets are next polled. */
    size_t client_memory; /* See thrift.h. */

    struct hf_audience audience; /* As in struct hf_host. */
    struct hf_audience discoverers;
    struct hf_roll roll;
    uint64_t delivered_us;   /* Subscribers have been given every message acknowledged by then. */
    uint64_t had_primary_us; /* When the roll last had one, or the member started. */

    bool keeps_timings;
    struct hf_request_timings timings;
    struct hf_slowlog slowlog;
};

/* Zero it, and set the first three fields. */
struct hf_conveyor {
    struct hf_dispatch *dispatch;
    struct hf_socket *socket;
    uint64_t connection;

    struct hf_position last_write; /* The entry of the newest write that has been answered. */
    struct hf_buffer kept;         /* The reply to a ticket that asked for this. */
    uint64_t least_wait_us;        /* Each answer lowers it to how long its request waited... */
    uint64_t excused_us;           /* ...since this: till then, the client held itself up. */

    /* Private. */
    struct hf_queue queue;
    uint64_t started;      /* The requests before this one have been begun... */
    uint64_t route_number; /* ...on this route. */
    uint64_t route_epoch;  /* Of the last that was forwarded. */
    size_t reads_away;
    bool waiting; /* The last that was begun may wait, and has no reply yet. */
    uint64_t progress_us;
    uint64_t output_asked_us; /* When the request of the output's first reply was sent. */
    uint64_t replied_us;      /* When the last pending request got its reply. */
    uint64_t reassured_us;    /* When a native client was last told that it is still waiting. */
};

void hf_conveyor_free(struct hf_conveyor *conveyor);

static inline bool hf_conveyor_is_empty(const struct hf_conveyor *conveyor)
{
    return conveyor->queue.first == conveyor->queue.end;
}

/* Whether the oldest request was asked to wait, and has no reply yet. */
bool hf_conveyor_is_waiting(const struct hf_conveyor *conveyor);

/* Whether all that it does is wait for as long as it was asked to, on a route that is sound. It
 * then needs a pump only every HF_DOZE_US, and when it gets an outcome or the route changes. */
bool hf_conveyor_is_dozing(const struct hf_conveyor *conveyor);

/* When the oldest request was submitted; 0 if there is none, or the client holds it up. */
uint64_t hf_conveyor_under_way_since_us(const struct hf_conveyor *conveyor);

/* Ends the wait of a client that has gone. Nothing more may be asked of the conveyor. */
void hf_conveyor_withdraw(struct hf_conveyor *conveyor);

/* Tells the primary, if that is easy, to drop the watches of a round; of any, if it is 0. */
void hf_conveyor_unwatch(struct hf_conveyor *conveyor, uint64_t round);

/* Whether another request may be added. If not, the client waits in its own socket. */
bool hf_conveyor_has_room(const struct hf_conveyor *conveyor);

/* Whether it waits for the client to read the replies so far. */
bool hf_conveyor_is_clogged(const struct hf_conveyor *conveyor);

/* Whether the output had better wait a moment, for the reply to a request that came in the same
 * packet. A send costs more than a command, and a GET with an EXPIRE behind it would take two. */
bool hf_conveyor_lingers(const struct hf_conveyor *conveyor);

/* Whether replies have piled up past all reason, so that the connection must be closed. */
bool hf_conveyor_has_overflowed(const struct hf_conveyor *conveyor);

/* Both copy what they keep: a read or write for the primary, or a reply that is already final. */
void hf_conveyor_submit(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                        const struct hf_request *request);
void hf_conveyor_reply(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                       struct hf_slice reply);

/* Counts a read or write that has its reply now. */
static inline void hf_conveyor_time(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                                    const struct hf_command *command)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    if (!dispatch->keeps_timings)
        return;
    uint64_t now_us = hf_member_now_us(dispatch->executor.member);
    uint64_t since_us = hf_max(ticket->sent_us, conveyor->excused_us);
    hf_timings_add(hf_command_access(command) == HF_ACCESS_WRITE ? &dispatch->timings.writes
                                                                 : &dispatch->timings.reads,
                   now_us - hf_min(since_us, now_us));
}

/* Adds a subscriber's message behind the replies so far. It passes a lone request that waits. */
void hf_conveyor_push(struct hf_conveyor *conveyor, struct hf_slice message);

/* The memory that its replies and messages take until the kernel has them. */
size_t hf_conveyor_unsent(const struct hf_conveyor *conveyor);

/* Does whatever has become possible or overdue. Call in every pass while it is not empty.
 * Returns true if what it did may let it do more at once. */
bool hf_conveyor_pump(struct hf_conveyor *conveyor);

void hf_conveyor_on_resumed(struct hf_conveyor *conveyor, const struct hf_outcome *outcome);
void hf_conveyor_on_answer(struct hf_conveyor *conveyor, uint64_t channel,
                           const struct hf_answer *answer);
void hf_conveyor_on_receipt(struct hf_conveyor *conveyor, const struct hf_payload *payload,
                            const struct hf_entry *entry);
void hf_conveyor_on_copy_installed(struct hf_conveyor *conveyor);
