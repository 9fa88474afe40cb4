#include "server/front/conveyor.h"

#include "base/clock.h"
#include "server/front/conveyor_parts.h"
#include "server/front/native.h"
#include "server/front/outlook.h"

#define BYTES_LIMIT (4 * HF_MIB)
#define BACKLOG_LIMIT HF_MIB
#define OVERFLOW_LIMIT (512 * HF_MIB)
#define LINGER_LIMIT (16 * HF_KIB)
#define LINGER_US UINT64_C(5000)

enum {
    DEPTH_LIMIT = 1024,
    READS_AWAY_LIMIT = 16
};

static bool is_out(enum hf_stage stage)
{
    return stage == HF_STAGE_PARKED || stage == HF_STAGE_AWAY;
}

static void set_waiting(struct hf_conveyor *conveyor, bool waiting)
{
    conveyor->dispatch->waiting_count += waiting - conveyor->waiting;
    conveyor->waiting = waiting;
}

void hf_conveyor_set_stage(struct hf_conveyor *conveyor, struct hf_pending *pending,
                           enum hf_stage stage)
{
    if (!is_write(pending))
        conveyor->reads_away += (stage == HF_STAGE_AWAY) - (pending->stage == HF_STAGE_AWAY);
    if (pending->wait_until_us != 0 && (is_out(pending->stage) || is_out(stage)))
        set_waiting(conveyor, is_out(stage));
    pending->stage = stage;
}

static struct hf_pending *push(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                               const struct hf_request *request)
{
    struct hf_pending *pending = hf_queue_push(&conveyor->queue, request);
    pending->ticket = *ticket;
    pending->arrived_us = hf_member_now_us(member_of(conveyor));
    return pending;
}

void hf_conveyor_withdraw(struct hf_conveyor *conveyor)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    if (!conveyor->waiting)
        return;
    set_waiting(conveyor, false);
    if (at(conveyor, conveyor->started - 1)->stage == HF_STAGE_PARKED)
        hf_waiters_withdraw(&dispatch->executor.waiters, 0, conveyor->connection);
    else if (conveyor->route_number == dispatch->route.number)
        hf_route_withdraw(&dispatch->route, conveyor->connection);
}

void hf_conveyor_unwatch(struct hf_conveyor *conveyor, uint64_t round)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    if (dispatch->route.link == NULL)
        hf_watches_release(&dispatch->executor.watches,
                           (struct hf_caller){.connection = conveyor->connection}, round);
    else if (dispatch->route.ready)
        hf_route_unwatch(&dispatch->route, conveyor->connection, round);
}

static void emit(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                 struct hf_slice reply)
{
    struct hf_buffer *output = &conveyor->socket->output;
    if (ticket->is_muted)
        return;
    if (hf_buffer_size(output) == 0)
        conveyor->output_asked_us = ticket->sent_us;
    if (ticket->is_kept)
        hf_buffer_append(&conveyor->kept, reply);
    else if (ticket->native)
        hf_native_put_response(output, ticket->id, conveyor->dispatch->route.address,
                               ticket->tells_members ? member_of(conveyor) : NULL, reply);
    else if (ticket->issued_id[0] != '\0' && hf_slice_equal(reply, HF_LITERAL("+OK\r\n")))
        hf_buffer_printf(output, "$%d\r\n%s\r\n", HF_SESSION_ID_LENGTH, ticket->issued_id);
    else
        hf_buffer_append(output, reply);
}

void hf_conveyor_give_up(struct hf_conveyor *conveyor, struct hf_pending *pending,
                         bool may_have_applied)
{
    struct hf_reply reply =
        hf_reply_begin(pending->request.dialect, &conveyor->dispatch->executor.reply);
    struct hf_error advice;
    hf_outlook_advise_outage(member_of(conveyor), &advice);
    conveyor->dispatch->stats.timed_out_count++;
    if (may_have_applied)
        hf_reply_error(&reply, HF_OUTCOME_UNKNOWN,
                       "OUTCOMEUNKNOWN outcome unknown: a majority did not confirm the write in "
                       "time, so it may or may not apply; read before you repeat it, and %s",
                       advice.message);
    else
        hf_reply_error(&reply, HF_UNAVAILABLE,
                       "MASTERDOWN unavailable: no primary with a majority took the request in "
                       "time, so it was not applied; %s",
                       advice.message);
    hf_queue_set_reply(&conveyor->queue, pending, hf_buffer_view(reply.out));
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_ANSWERED);
}

static bool is_overdue(const struct hf_conveyor *conveyor, const struct hf_pending *pending)
{
    uint64_t since_us = hf_max(pending->arrived_us, conveyor->progress_us);
    return hf_member_now_us(member_of(conveyor)) >= since_us + pending->ticket.timeout_us;
}

struct hf_words hf_conveyor_words_of(const struct hf_conveyor *conveyor,
                                     const struct hf_pending *pending)
{
    struct hf_arena *arena = &conveyor->dispatch->arena;
    struct hf_words words;
    hf_arena_reset(arena);
    bool read = hf_words_read(hf_queue_words(&conveyor->queue, pending), arena, &words);
    HF_ASSERT(read);
    return words;
}

/* Returns false unless the request can do without a primary, and has waited enough for one. */
static bool answer_alone(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    const struct hf_member *member = member_of(conveyor);
    if (dispatch->route.ready || !hf_command_outlasts_primary(pending->request.command) ||
        !hf_member_can_read_stale(member))
        return false;
    if (hf_member_now_us(member) < dispatch->had_primary_us + HF_PATIENCE_US &&
        !is_overdue(conveyor, pending))
        return false;
    struct hf_request request = pending->request;
    request.words = hf_conveyor_words_of(conveyor, pending);
    struct hf_glance glance = hf_executor_glance(&dispatch->executor, &request);
    if (!glance.may_leave)
        return false;
    hf_queue_set_reply(&conveyor->queue, pending, glance.reply);
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_ANSWERED);
    return true;
}

static bool waits_at_head(const struct hf_conveyor *conveyor)
{
    return conveyor->waiting && conveyor->started == conveyor->queue.first + 1;
}

bool hf_conveyor_is_waiting(const struct hf_conveyor *conveyor)
{
    if (hf_conveyor_is_empty(conveyor))
        return false;
    const struct hf_pending *head = at(conveyor, conveyor->queue.first);
    return head->request.wait_ms > 0 && head->reply.size == 0;
}

bool hf_conveyor_is_dozing(const struct hf_conveyor *conveyor)
{
    const struct hf_route *route = &conveyor->dispatch->route;
    return waits_at_head(conveyor) && route->ready && route->number == conveyor->route_number &&
           hf_member_now_us(member_of(conveyor)) <
               at(conveyor, conveyor->queue.first)->wait_until_us;
}

/* A wait that was asked for is no failure of the group, and a native client is told so. */
static void doze(struct hf_conveyor *conveyor)
{
    uint64_t now_us = hf_member_now_us(member_of(conveyor));
    const struct hf_pending *head = at(conveyor, conveyor->queue.first);
    conveyor->progress_us = now_us + HF_DOZE_US;
    if (!head->ticket.native || hf_conveyor_is_clogged(conveyor) ||
        now_us - hf_max(conveyor->reassured_us, head->arrived_us) < HF_DOZE_US / 2)
        return;
    conveyor->reassured_us = now_us;
    hf_native_put_waiting(&conveyor->socket->output, head->ticket.id);
}

uint64_t hf_conveyor_under_way_since_us(const struct hf_conveyor *conveyor)
{
    if (hf_conveyor_is_empty(conveyor) || hf_conveyor_is_clogged(conveyor))
        return 0;
    const struct hf_pending *head = at(conveyor, conveyor->queue.first);
    return head->request.wait_ms > 0 ? 0 : hf_max(head->arrived_us, conveyor->excused_us);
}

static void note_wait(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                      uint64_t until_us)
{
    uint64_t since_us = hf_max(ticket->sent_us, conveyor->excused_us);
    conveyor->least_wait_us =
        hf_min(conveyor->least_wait_us, until_us - hf_min(since_us, until_us));
}

static void note_answer(struct hf_conveyor *conveyor, const struct hf_pending *pending)
{
    struct hf_shedder *shedder = &conveyor->dispatch->shedder;
    uint64_t now_us = hf_member_now_us(member_of(conveyor));
    conveyor->progress_us = now_us;
    if (pending->request.wait_ms > 0)
        conveyor->excused_us = now_us;
    if (pending->arrived_us <= conveyor->excused_us)
        return;
    uint64_t trip_us = now_us - pending->arrived_us;
    note_wait(conveyor, &pending->ticket,
              pending->arrived_us + hf_shedder_excess_us(shedder, trip_us));
    hf_shedder_note_trip(shedder, is_write(pending), trip_us);
}

/* A request is not slow for standing behind a slow one of its own connection. */
static void time_reply(struct hf_conveyor *conveyor, const struct hf_pending *pending)
{
    struct hf_slowlog *slowlog = &conveyor->dispatch->slowlog;
    uint64_t now_us = hf_member_now_us(member_of(conveyor));
    uint64_t since_us = hf_max(pending->arrived_us + pending->ran_us,
                               hf_max(conveyor->replied_us, conveyor->excused_us));
    conveyor->replied_us = now_us;
    if (pending->request.command == NULL || pending->request.wait_ms > 0)
        return;
    hf_conveyor_time(conveyor, &pending->ticket, pending->request.command);
    if (now_us >= since_us + slowlog->threshold_us)
        hf_slowlog_add(slowlog,
                       &(struct hf_slow_note){.slowness = HF_SLOW_WAIT,
                                              .command = pending->request.command,
                                              .words = hf_conveyor_words_of(conveyor, pending),
                                              .caller.connection = conveyor->connection,
                                              .duration_us = now_us - since_us,
                                              .ended_us = now_us});
}

static void deliver(struct hf_conveyor *conveyor)
{
    const struct hf_member *member = member_of(conveyor);
    while (!hf_conveyor_is_empty(conveyor)) {
        struct hf_pending *head = at(conveyor, conveyor->queue.first);
        if (head->stage == HF_STAGE_ANSWERED ||
            (head->stage == HF_STAGE_HELD && hf_member_is_open(member, &head->gate)) ||
            answer_alone(conveyor, head)) {
            if (head->request.command != NULL)
                note_answer(conveyor, head);
        } else if (hf_conveyor_is_dozing(conveyor)) {
            doze(conveyor);
            break;
        } else if (is_overdue(conveyor, head)) {
            if (waits_at_head(conveyor))
                hf_conveyor_withdraw(conveyor);
            hf_conveyor_give_up(conveyor, head,
                                is_write(head) &&
                                    (head->stage == HF_STAGE_AWAY || head->entry.index != 0));
        } else {
            break;
        }
        time_reply(conveyor, head);
        if (head->entry.index != 0)
            conveyor->last_write = head->entry;
        emit(conveyor, &head->ticket, hf_queue_reply(&conveyor->queue, head));
        hf_queue_pop(&conveyor->queue);
        conveyor->started = hf_max(conveyor->started, conveyor->queue.first);
    }
}

static void hold(struct hf_conveyor *conveyor, struct hf_pending *pending,
                 const struct hf_outcome *outcome)
{
    hf_conveyor_set_stage(conveyor, pending, outcome->parked ? HF_STAGE_PARKED : HF_STAGE_HELD);
    hf_queue_set_reply(&conveyor->queue, pending, outcome->reply);
    pending->gate = outcome->gate;
    pending->entry = outcome->entry;
    pending->ran_us = outcome->ran_us;
}

/* The wait runs from the first try, so a failover does not begin it again. */
static struct hf_request begin(const struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    struct hf_request request = pending->request;
    if (request.wait_ms == 0)
        return request;
    uint64_t now_us = hf_member_now_us(member_of(conveyor));
    if (pending->wait_until_us == 0)
        pending->wait_until_us = now_us + request.wait_ms * HF_US_PER_MS;
    request.wait_ms = (hf_max(pending->wait_until_us, now_us) - now_us) / HF_US_PER_MS;
    return request;
}

static struct hf_tag next_tag(const struct hf_conveyor *conveyor)
{
    return (struct hf_tag){.connection = conveyor->connection, .sequence = conveyor->started};
}

static bool run_here(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    if (!hf_executor_can_run(&dispatch->executor, pending->request.command) ||
        !hf_budget_allows(&dispatch->budget, hf_member_read_clock(member_of(conveyor))))
        return false;
    struct hf_request request = begin(conveyor, pending);
    request.words = hf_conveyor_words_of(conveyor, pending);
    struct hf_outcome outcome = hf_execute(&dispatch->executor, &request, next_tag(conveyor));
    hold(conveyor, pending, &outcome);
    return true;
}

/* For a write that is next to begin. Reads before an earlier write have been seen to. */
static bool awaits_reads(const struct hf_conveyor *conveyor)
{
    bool leaves_receipt = !may_decline(at(conveyor, conveyor->started));
    for (uint64_t sequence = conveyor->started;
         sequence-- > conveyor->queue.first && !is_write(at(conveyor, sequence));) {
        const struct hf_pending *read = at(conveyor, sequence);
        if (read->stage == HF_STAGE_AWAY && !(leaves_receipt && sequence + 1 == conveyor->started &&
                                              hf_command_is_lookup(read->request.command)))
            return true;
    }
    return false;
}

static bool forward(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    struct hf_route *route = &conveyor->dispatch->route;
    bool may_go =
        is_write(pending) ? !awaits_reads(conveyor) : conveyor->reads_away < READS_AWAY_LIMIT;
    if (!may_go || !hf_route_has_room(route))
        return false;
    /* An older primary would give a user the rights of "default". */
    if (!route->takes_principals && pending->request.principal >= HF_FIRST_PASSWORD_ID)
        return false;
    struct hf_request request = begin(conveyor, pending);
    if (!route->takes_principals)
        request.principal = HF_PRINCIPAL_CLIENT;
    /* A dropped write leaves no receipt, which would pass for its having run and declined. */
    if (pending->ticket.deadline_us != 0 && route->takes_deadlines && !may_decline(pending))
        request.deadline_ms =
            hf_replica_time_ms(hf_member_replica(member_of(conveyor)), pending->ticket.deadline_us);
    conveyor->route_epoch = route->epoch;
    hf_route_forward(route, next_tag(conveyor), &request,
                     hf_queue_words(&conveyor->queue, pending));
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_AWAY);
    return true;
}

bool hf_conveyor_is_clogged(const struct hf_conveyor *conveyor)
{
    return hf_socket_backlog(conveyor->socket) >= BACKLOG_LIMIT;
}

bool hf_conveyor_lingers(const struct hf_conveyor *conveyor)
{
    if (hf_conveyor_is_empty(conveyor))
        return false;
    const struct hf_pending *head = at(conveyor, conveyor->queue.first);
    return head->ticket.sent_us == conveyor->output_asked_us && head->request.wait_ms == 0 &&
           hf_member_now_us(member_of(conveyor)) < conveyor->output_asked_us + LINGER_US &&
           hf_buffer_size(&conveyor->socket->output) < LINGER_LIMIT;
}

/* Without its command it is a reply like any other, and shows nothing of the writes before it. */
static void drop_overdue(struct hf_conveyor *conveyor, struct hf_pending *pending)
{
    struct hf_dispatch *dispatch = conveyor->dispatch;
    dispatch->stats.overdue_count++;
    hf_queue_set_reply(&conveyor->queue, pending,
                       hf_refusal_view(&dispatch->overdue, pending->request.dialect));
    hf_conveyor_set_stage(conveyor, pending, HF_STAGE_ANSWERED);
    pending->request.command = NULL;
}

static void start_queued(struct hf_conveyor *conveyor)
{
    const struct hf_route *route = &conveyor->dispatch->route;
    if (conveyor->started == conveyor->queue.first)
        conveyor->route_number = route->number;
    if (!route->ready || conveyor->route_number != route->number)
        return;
    for (; conveyor->started < conveyor->queue.end && !conveyor->waiting; conveyor->started++) {
        struct hf_pending *pending = at(conveyor, conveyor->started);
        if (pending->stage == HF_STAGE_QUEUED &&
            hf_ticket_is_past_deadline(&pending->ticket, hf_member_now_us(member_of(conveyor))))
            drop_overdue(conveyor, pending);
        if (pending->stage != HF_STAGE_QUEUED)
            continue;
        bool piled_up =
            conveyor->started > conveyor->queue.first && conveyor->queue.reply_bytes >= BYTES_LIMIT;
        if (piled_up || hf_conveyor_is_clogged(conveyor) ||
            !(route->link == NULL ? run_here(conveyor, pending) : forward(conveyor, pending)))
            return;
    }
}

bool hf_conveyor_pump(struct hf_conveyor *conveyor)
{
    if (hf_conveyor_is_empty(conveyor))
        return false;
    /* Waiting for the client to read is no failure of the group. */
    if (hf_conveyor_is_clogged(conveyor) && conveyor->started == conveyor->queue.first)
        conveyor->progress_us = hf_member_now_us(member_of(conveyor));
    hf_conveyor_reconcile(conveyor);
    deliver(conveyor);
    start_queued(conveyor);
    uint64_t first = conveyor->queue.first;
    deliver(conveyor);
    return conveyor->queue.first != first && conveyor->started < conveyor->queue.end;
}

void hf_conveyor_submit(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                        const struct hf_request *request)
{
    struct hf_executor *executor = &conveyor->dispatch->executor;
    if (!hf_conveyor_is_empty(conveyor) || request->wait_ms > 0 ||
        !hf_executor_can_run(executor, request->command)) {
        push(conveyor, ticket, request);
        start_queued(conveyor);
        return;
    }
    /* The usual read is answered here, and is never copied or queued. */
    uint64_t begun_us = hf_member_now_us(executor->member);
    struct hf_outcome outcome = hf_execute(executor, request, next_tag(conveyor));
    if (hf_member_is_open(executor->member, &outcome.gate)) {
        note_wait(conveyor, ticket, begun_us);
        hf_conveyor_time(conveyor, ticket, request->command);
        emit(conveyor, ticket, outcome.reply);
        return;
    }
    struct hf_pending *pending = push(conveyor, ticket, request);
    pending->arrived_us = begun_us;
    hold(conveyor, pending, &outcome);
    conveyor->started = conveyor->queue.end;
    conveyor->route_number = conveyor->dispatch->route.number;
}

void hf_conveyor_reply(struct hf_conveyor *conveyor, const struct hf_ticket *ticket,
                       struct hf_slice reply)
{
    if (hf_conveyor_is_empty(conveyor)) {
        emit(conveyor, ticket, reply);
        return;
    }
    struct hf_pending *pending = push(conveyor, ticket, NULL);
    pending->stage = HF_STAGE_ANSWERED;
    hf_queue_set_reply(&conveyor->queue, pending, reply);
}

void hf_conveyor_push(struct hf_conveyor *conveyor, struct hf_slice message)
{
    if (hf_conveyor_is_waiting(conveyor) && conveyor->queue.end == conveyor->queue.first + 1)
        emit(conveyor, &(struct hf_ticket){0}, message);
    else
        hf_conveyor_reply(conveyor, &(struct hf_ticket){0}, message);
}

size_t hf_conveyor_unsent(const struct hf_conveyor *conveyor)
{
    const struct hf_queue *queue = &conveyor->queue;
    return hf_socket_backlog(conveyor->socket) + queue->reply_bytes +
           (queue->end - queue->first) * sizeof(struct hf_pending);
}

void hf_conveyor_on_resumed(struct hf_conveyor *conveyor, const struct hf_outcome *outcome)
{
    struct hf_pending *pending = at(conveyor, conveyor->started - 1);
    HF_ASSERT(conveyor->waiting && pending->stage == HF_STAGE_PARKED);
    hold(conveyor, pending, outcome);
}

bool hf_conveyor_has_room(const struct hf_conveyor *conveyor)
{
    return conveyor->queue.end - conveyor->queue.first < DEPTH_LIMIT &&
           hf_buffer_size(&conveyor->queue.words) + conveyor->queue.reply_bytes < BYTES_LIMIT &&
           !hf_conveyor_is_clogged(conveyor);
}

bool hf_conveyor_has_overflowed(const struct hf_conveyor *conveyor)
{
    return hf_socket_backlog(conveyor->socket) + conveyor->queue.reply_bytes > OVERFLOW_LIMIT;
}

void hf_conveyor_free(struct hf_conveyor *conveyor)
{
    hf_conveyor_withdraw(conveyor);
    hf_queue_free(&conveyor->queue);
    hf_buffer_free(&conveyor->kept);
}
