#include "server/front/pipeline.h"

#include "base/clock.h"
#include "server/front/native.h"
#include "server/front/outlook.h"

#define BYTES_LIMIT (4 * HF_MIB)
#define BACKLOG_LIMIT HF_MIB
#define OVERFLOW_LIMIT (512 * HF_MIB)

enum {
    DEPTH_LIMIT = 1024,
    READS_AWAY_LIMIT = 16
};

static struct hf_member *member_of(const struct hf_pipeline *pipeline)
{
    return pipeline->dispatch->executor.member;
}

static struct hf_pending *at(const struct hf_pipeline *pipeline, uint64_t sequence)
{
    return hf_queue_at(&pipeline->queue, sequence);
}

static bool is_write(const struct hf_pending *pending)
{
    return pending->request.command != NULL &&
           hf_command_access(pending->request.command) == HF_ACCESS_WRITE;
}

static bool is_out(enum hf_stage stage)
{
    return stage == HF_STAGE_PARKED || stage == HF_STAGE_AWAY;
}

static void set_stage(struct hf_pipeline *pipeline, struct hf_pending *pending, enum hf_stage stage)
{
    if (!is_write(pending))
        pipeline->reads_away += (stage == HF_STAGE_AWAY) - (pending->stage == HF_STAGE_AWAY);
    if (pending->wait_until_us != 0 && (is_out(pending->stage) || is_out(stage)))
        pipeline->waiting = is_out(stage);
    pending->stage = stage;
}

static struct hf_pending *push(struct hf_pipeline *pipeline, const struct hf_ticket *ticket,
                               const struct hf_request *request)
{
    struct hf_pending *pending = hf_queue_push(&pipeline->queue, request);
    pending->ticket = *ticket;
    pending->arrived_us = hf_member_now_us(member_of(pipeline));
    return pending;
}

void hf_pipeline_withdraw(struct hf_pipeline *pipeline)
{
    struct hf_dispatch *dispatch = pipeline->dispatch;
    if (!pipeline->waiting)
        return;
    pipeline->waiting = false;
    if (at(pipeline, pipeline->started - 1)->stage == HF_STAGE_PARKED)
        hf_waiters_withdraw(&dispatch->executor.waiters, 0, pipeline->connection);
    else if (pipeline->route_number == dispatch->route.number)
        hf_route_withdraw(&dispatch->route, pipeline->connection);
}

void hf_pipeline_unwatch(struct hf_pipeline *pipeline, uint64_t round)
{
    struct hf_dispatch *dispatch = pipeline->dispatch;
    if (dispatch->route.link == NULL)
        hf_watches_release(&dispatch->executor.watches,
                           (struct hf_caller){.connection = pipeline->connection}, round);
    else if (dispatch->route.ready)
        hf_route_unwatch(&dispatch->route, pipeline->connection, round);
}

static void emit(struct hf_pipeline *pipeline, const struct hf_ticket *ticket,
                 struct hf_slice reply)
{
    struct hf_buffer *output = &pipeline->socket->output;
    if (ticket->is_muted)
        return;
    if (ticket->is_kept)
        hf_buffer_append(&pipeline->kept, reply);
    else if (ticket->native)
        hf_native_put_response(output, ticket->id, pipeline->dispatch->route.address,
                               ticket->tells_members ? member_of(pipeline) : NULL, reply);
    else if (ticket->issued_id[0] != '\0' && hf_slice_equal(reply, HF_LITERAL("+OK\r\n")))
        hf_buffer_printf(output, "$%d\r\n%s\r\n", HF_SESSION_ID_LENGTH, ticket->issued_id);
    else
        hf_buffer_append(output, reply);
}

/* Clients repeat a request on MASTERDOWN, so it is only for one that surely did not apply. */
static void give_up(struct hf_pipeline *pipeline, struct hf_pending *pending, bool may_have_applied)
{
    struct hf_reply reply =
        hf_reply_begin(pending->request.dialect, &pipeline->dispatch->executor.reply);
    struct hf_error advice;
    hf_outlook_advise_outage(member_of(pipeline), &advice);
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
    hf_queue_set_reply(&pipeline->queue, pending, hf_buffer_view(reply.out));
    set_stage(pipeline, pending, HF_STAGE_ANSWERED);
}

static bool is_overdue(const struct hf_pipeline *pipeline, const struct hf_pending *pending)
{
    uint64_t since_us = hf_max(pending->arrived_us, pipeline->progress_us);
    return hf_member_now_us(member_of(pipeline)) >= since_us + pending->ticket.timeout_us;
}

static bool waits_at_head(const struct hf_pipeline *pipeline)
{
    return pipeline->waiting && pipeline->started == pipeline->queue.first + 1;
}

bool hf_pipeline_is_waiting(const struct hf_pipeline *pipeline)
{
    if (hf_pipeline_is_empty(pipeline))
        return false;
    const struct hf_pending *head = at(pipeline, pipeline->queue.first);
    return head->request.wait_ms > 0 && head->reply.size == 0;
}

bool hf_pipeline_is_dozing(const struct hf_pipeline *pipeline)
{
    const struct hf_route *route = &pipeline->dispatch->route;
    return waits_at_head(pipeline) && route->ready && route->number == pipeline->route_number &&
           hf_member_now_us(member_of(pipeline)) <
               at(pipeline, pipeline->queue.first)->wait_until_us;
}

/* A wait that was asked for is no failure of the group, and a native client is told so. */
static void doze(struct hf_pipeline *pipeline)
{
    uint64_t now_us = hf_member_now_us(member_of(pipeline));
    const struct hf_pending *head = at(pipeline, pipeline->queue.first);
    pipeline->progress_us = now_us + HF_DOZE_US;
    if (!head->ticket.native || hf_pipeline_is_clogged(pipeline) ||
        now_us - hf_max(pipeline->reassured_us, head->arrived_us) < HF_DOZE_US / 2)
        return;
    pipeline->reassured_us = now_us;
    hf_native_put_waiting(&pipeline->socket->output, head->ticket.id);
}

static void deliver(struct hf_pipeline *pipeline)
{
    const struct hf_member *member = member_of(pipeline);
    while (!hf_pipeline_is_empty(pipeline)) {
        struct hf_pending *head = at(pipeline, pipeline->queue.first);
        if (head->stage == HF_STAGE_ANSWERED ||
            (head->stage == HF_STAGE_HELD && hf_member_is_open(member, &head->gate))) {
            if (head->request.command != NULL)
                pipeline->progress_us = hf_member_now_us(member);
        } else if (hf_pipeline_is_dozing(pipeline)) {
            doze(pipeline);
            break;
        } else if (is_overdue(pipeline, head)) {
            if (waits_at_head(pipeline))
                hf_pipeline_withdraw(pipeline);
            give_up(pipeline, head,
                    is_write(head) && (head->stage == HF_STAGE_AWAY || head->entry.index != 0));
        } else {
            break;
        }
        if (head->entry.index != 0)
            pipeline->last_write = head->entry;
        emit(pipeline, &head->ticket, hf_queue_reply(&pipeline->queue, head));
        hf_queue_pop(&pipeline->queue);
        pipeline->started = hf_max(pipeline->started, pipeline->queue.first);
    }
}

enum fate {
    FATE_LOST,
    FATE_UNKNOWN,
    FATE_APPLIED
};

/* Our log has reached the fence, so a write that is not in it never will be. */
static enum fate fate_of(const struct hf_pipeline *pipeline, const struct hf_pending *pending)
{
    if (!is_write(pending))
        return FATE_LOST;
    if (pending->stage == HF_STAGE_ANSWERED)
        return FATE_APPLIED;
    const struct hf_replica *replica = hf_member_replica(member_of(pipeline));
    uint64_t index = pending->entry.index;
    uint64_t epoch = hf_replica_epoch_at(replica, index);
    if (index != 0 && epoch == pending->entry.epoch)
        return FATE_APPLIED;
    bool released = index != 0 && epoch == 0 && index <= hf_replica_view(replica)->last.index;
    return released || pending->untraceable ? FATE_UNKNOWN : FATE_LOST;
}

static void requeue(struct hf_pipeline *pipeline, struct hf_pending *pending)
{
    set_stage(pipeline, pending, HF_STAGE_QUEUED);
    hf_queue_set_reply(&pipeline->queue, pending, (struct hf_slice){0});
    pending->entry = (struct hf_position){0};
    pending->untraceable = false;
}

/* Settles what was begun on an earlier route, from the newest request back: each inherits the
 * strongest fate of those after it, since it ran first. */
static void reconcile(struct hf_pipeline *pipeline)
{
    hf_pipeline_withdraw(pipeline);
    enum fate fate = FATE_LOST;
    for (uint64_t sequence = pipeline->started; sequence-- > pipeline->queue.first;) {
        struct hf_pending *pending = at(pipeline, sequence);
        fate = (enum fate)hf_max(fate, fate_of(pipeline, pending));
        if (fate == FATE_LOST)
            pipeline->started = sequence;
        if (pending->request.command == NULL)
            continue;
        if (fate == FATE_LOST)
            requeue(pipeline, pending);
        else if (fate == FATE_APPLIED && pending->reply.size > 0)
            set_stage(pipeline, pending, HF_STAGE_ANSWERED);
        else if (pending->stage != HF_STAGE_ANSWERED)
            give_up(pipeline, pending, is_write(pending));
    }
    pipeline->route_number = pipeline->dispatch->route.number;
}

/* Only a write's fate is in the log. Reads need not wait for a member that is catching up. */
static bool can_reconcile(const struct hf_pipeline *pipeline)
{
    const struct hf_route *route = &pipeline->dispatch->route;
    if (pipeline->route_number == route->number || !route->ready)
        return false;
    for (uint64_t sequence = pipeline->queue.first; sequence < pipeline->started; sequence++) {
        if (is_write(at(pipeline, sequence)))
            return hf_route_has_reached_fence(route) &&
                   hf_member_has_enough_copies(member_of(pipeline), route->fence.index);
    }
    return true;
}

static void hold(struct hf_pipeline *pipeline, struct hf_pending *pending,
                 const struct hf_outcome *outcome)
{
    set_stage(pipeline, pending, outcome->parked ? HF_STAGE_PARKED : HF_STAGE_HELD);
    hf_queue_set_reply(&pipeline->queue, pending, outcome->reply);
    pending->gate = outcome->gate;
    pending->entry = outcome->entry;
}

/* The wait runs from the first try, so a failover does not begin it again. */
static struct hf_request begin(const struct hf_pipeline *pipeline, struct hf_pending *pending)
{
    struct hf_request request = pending->request;
    if (request.wait_ms == 0)
        return request;
    uint64_t now_us = hf_member_now_us(member_of(pipeline));
    if (pending->wait_until_us == 0)
        pending->wait_until_us = now_us + request.wait_ms * HF_US_PER_MS;
    request.wait_ms = (hf_max(pending->wait_until_us, now_us) - now_us) / HF_US_PER_MS;
    return request;
}

static struct hf_tag next_tag(const struct hf_pipeline *pipeline)
{
    return (struct hf_tag){.connection = pipeline->connection, .sequence = pipeline->started};
}

static bool run_here(struct hf_pipeline *pipeline, struct hf_pending *pending)
{
    struct hf_dispatch *dispatch = pipeline->dispatch;
    if (!hf_executor_can_run(&dispatch->executor, pending->request.command) ||
        !hf_budget_allows(&dispatch->budget, hf_member_read_clock(member_of(pipeline))))
        return false;
    struct hf_request request = begin(pipeline, pending);
    hf_arena_reset(&dispatch->arena);
    bool read =
        hf_words_read(hf_queue_words(&pipeline->queue, pending), &dispatch->arena, &request.words);
    HF_ASSERT(read);
    struct hf_outcome outcome = hf_execute(&dispatch->executor, &request, next_tag(pipeline));
    hold(pipeline, pending, &outcome);
    return true;
}

static bool forward(struct hf_pipeline *pipeline, struct hf_pending *pending)
{
    struct hf_route *route = &pipeline->dispatch->route;
    if (pipeline->reads_away >= (is_write(pending) ? 1 : READS_AWAY_LIMIT) ||
        !hf_route_has_room(route))
        return false;
    struct hf_request request = begin(pipeline, pending);
    pipeline->route_epoch = route->epoch;
    hf_route_forward(route, next_tag(pipeline), &request,
                     hf_queue_words(&pipeline->queue, pending));
    set_stage(pipeline, pending, HF_STAGE_AWAY);
    return true;
}

bool hf_pipeline_is_clogged(const struct hf_pipeline *pipeline)
{
    return hf_socket_backlog(pipeline->socket) >= BACKLOG_LIMIT;
}

static void start_queued(struct hf_pipeline *pipeline)
{
    const struct hf_route *route = &pipeline->dispatch->route;
    if (pipeline->started == pipeline->queue.first)
        pipeline->route_number = route->number;
    if (!route->ready || pipeline->route_number != route->number)
        return;
    for (; pipeline->started < pipeline->queue.end && !pipeline->waiting; pipeline->started++) {
        struct hf_pending *pending = at(pipeline, pipeline->started);
        if (pending->stage != HF_STAGE_QUEUED)
            continue;
        bool piled_up =
            pipeline->started > pipeline->queue.first && pipeline->queue.reply_bytes >= BYTES_LIMIT;
        if (piled_up || hf_pipeline_is_clogged(pipeline) ||
            !(route->link == NULL ? run_here(pipeline, pending) : forward(pipeline, pending)))
            return;
    }
}

bool hf_pipeline_pump(struct hf_pipeline *pipeline)
{
    if (hf_pipeline_is_empty(pipeline))
        return false;
    /* Waiting for the client to read is no failure of the group. */
    if (hf_pipeline_is_clogged(pipeline) && pipeline->started == pipeline->queue.first)
        pipeline->progress_us = hf_member_now_us(member_of(pipeline));
    if (can_reconcile(pipeline))
        reconcile(pipeline);
    deliver(pipeline);
    start_queued(pipeline);
    uint64_t first = pipeline->queue.first;
    deliver(pipeline);
    return pipeline->queue.first != first && pipeline->started < pipeline->queue.end;
}

void hf_pipeline_submit(struct hf_pipeline *pipeline, const struct hf_ticket *ticket,
                        const struct hf_request *request)
{
    struct hf_executor *executor = &pipeline->dispatch->executor;
    if (!hf_pipeline_is_empty(pipeline) || request->wait_ms > 0 ||
        !hf_executor_can_run(executor, request->command)) {
        push(pipeline, ticket, request);
        start_queued(pipeline);
        return;
    }
    /* The usual read is answered here, and is never copied or queued. */
    struct hf_outcome outcome = hf_execute(executor, request, next_tag(pipeline));
    if (hf_member_is_open(executor->member, &outcome.gate)) {
        emit(pipeline, ticket, outcome.reply);
        return;
    }
    hold(pipeline, push(pipeline, ticket, request), &outcome);
    pipeline->started = pipeline->queue.end;
    pipeline->route_number = pipeline->dispatch->route.number;
}

void hf_pipeline_reply(struct hf_pipeline *pipeline, const struct hf_ticket *ticket,
                       struct hf_slice reply)
{
    if (hf_pipeline_is_empty(pipeline)) {
        emit(pipeline, ticket, reply);
        return;
    }
    struct hf_pending *pending = push(pipeline, ticket, NULL);
    pending->stage = HF_STAGE_ANSWERED;
    hf_queue_set_reply(&pipeline->queue, pending, reply);
}

void hf_pipeline_push(struct hf_pipeline *pipeline, struct hf_slice message)
{
    if (hf_pipeline_is_waiting(pipeline) && pipeline->queue.end == pipeline->queue.first + 1)
        emit(pipeline, &(struct hf_ticket){0}, message);
    else
        hf_pipeline_reply(pipeline, &(struct hf_ticket){0}, message);
}

size_t hf_pipeline_unsent(const struct hf_pipeline *pipeline)
{
    const struct hf_queue *queue = &pipeline->queue;
    return hf_socket_backlog(pipeline->socket) + queue->reply_bytes +
           (queue->end - queue->first) * sizeof(struct hf_pending);
}

void hf_pipeline_on_resumed(struct hf_pipeline *pipeline, const struct hf_outcome *outcome)
{
    struct hf_pending *pending = at(pipeline, pipeline->started - 1);
    HF_ASSERT(pipeline->waiting && pending->stage == HF_STAGE_PARKED);
    hold(pipeline, pending, outcome);
}

static struct hf_pending *find_away(const struct hf_pipeline *pipeline, uint64_t sequence)
{
    if (sequence < pipeline->queue.first || sequence >= pipeline->started)
        return NULL;
    return at(pipeline, sequence)->stage == HF_STAGE_AWAY ? at(pipeline, sequence) : NULL;
}

void hf_pipeline_on_answer(struct hf_pipeline *pipeline, const Hf__Answer *answer,
                           struct hf_slice reply)
{
    struct hf_pending *pending = find_away(pipeline, answer->sequence);
    if (pending == NULL || answer->channel != pipeline->route_number)
        return;
    hf_queue_set_reply(&pipeline->queue, pending, reply);
    set_stage(pipeline, pending, HF_STAGE_ANSWERED);
    if (answer->entry_index != 0)
        pending->entry = (struct hf_position){pipeline->route_epoch, answer->entry_index};
}

void hf_pipeline_on_receipt(struct hf_pipeline *pipeline, const struct hf_payload *payload,
                            struct hf_position position)
{
    struct hf_pending *pending = find_away(pipeline, payload->tag.sequence);
    if (pending == NULL || hf_position_equal(pending->entry, position))
        return;
    hf_queue_set_reply(&pipeline->queue, pending, payload->reply);
    pending->entry = position;
}

void hf_pipeline_on_copy_installed(struct hf_pipeline *pipeline)
{
    for (uint64_t sequence = pipeline->queue.first; sequence < pipeline->started; sequence++)
        at(pipeline, sequence)->untraceable = at(pipeline, sequence)->stage == HF_STAGE_AWAY;
}

bool hf_pipeline_has_room(const struct hf_pipeline *pipeline)
{
    return pipeline->queue.end - pipeline->queue.first < DEPTH_LIMIT &&
           hf_buffer_size(&pipeline->queue.words) + pipeline->queue.reply_bytes < BYTES_LIMIT &&
           !hf_pipeline_is_clogged(pipeline);
}

bool hf_pipeline_has_overflowed(const struct hf_pipeline *pipeline)
{
    return hf_socket_backlog(pipeline->socket) + pipeline->queue.reply_bytes > OVERFLOW_LIMIT;
}

void hf_pipeline_free(struct hf_pipeline *pipeline)
{
    hf_pipeline_withdraw(pipeline);
    hf_queue_free(&pipeline->queue);
    hf_buffer_free(&pipeline->kept);
}
