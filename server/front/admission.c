#include "server/front/admission.h"

#include "server/commands/urgency.h"

#define COSTLY_US UINT64_C(1000)

enum {
    FEW_REQUESTS = 8, /* As many as one page view sends together. */
    COSTLY_TURNS = 3, /* In a row. Fewer may be the machine's fault. */
    BYTES_PER_US = 1, /* A large request, such as an import's transaction, may take its time. */
};

static uint64_t now_us_of(const struct hf_connection *connection)
{
    return hf_member_now_us(connection->conveyor.dispatch->executor.member);
}

/* Costly commands hold everybody up, however they are sent. */
static bool presses(const struct hf_connection *connection)
{
    return hf_arrivals_is_stream(&connection->arrivals) || connection->costly_turns == COSTLY_TURNS;
}

static enum hf_manner manner_of(const struct hf_connection *connection)
{
    if (presses(connection))
        return HF_MANNER_STREAM;
    return connection->starved && connection->batch.count <= FEW_REQUESTS ? HF_MANNER_SINGLY
                                                                          : HF_MANNER_BATCHES;
}

void hf_admission_begin_turn(struct hf_connection *connection)
{
    connection->conveyor.least_wait_us = UINT64_MAX;
    connection->was_late = false;
    if (connection->holds_itself_up)
        connection->conveyor.excused_us = now_us_of(connection);
}

void hf_admission_note_work(struct hf_connection *connection, size_t count, uint64_t spent_us)
{
    uint64_t size = connection->arrivals.taken_size - connection->costed_size;
    connection->costed_size += size;
    if (spent_us >= count * COSTLY_US + size / BYTES_PER_US)
        connection->costly_turns += connection->costly_turns < COSTLY_TURNS;
    else if (!connection->is_being_refused)
        connection->costly_turns = 0;
}

void hf_admission_end_turn(struct hf_connection *connection)
{
    const struct hf_conveyor *conveyor = &connection->conveyor;
    struct hf_shedder *shedder = &conveyor->dispatch->shedder;
    uint64_t begun_us = hf_conveyor_under_way_since_us(conveyor);
    if (begun_us != 0)
        hf_shedder_note_under_way(shedder, begun_us);
    if (conveyor->least_wait_us != UINT64_MAX)
        hf_shedder_note_wait(shedder, &connection->ballot, manner_of(connection),
                             conveyor->least_wait_us);
    if (connection->was_late)
        hf_shedder_note_refusal(shedder, &connection->ballot, manner_of(connection));
    connection->holds_itself_up =
        hf_conveyor_is_clogged(conveyor) || conveyor->waiting ||
        connection->wait.cue != HF_CUE_NONE || connection->login_wait.doubt != HF_DOUBT_NONE ||
        connection->task.kind != 0 || connection->stint.rest_until_us > now_us_of(connection);
}

static enum hf_shed_verdict judge(struct hf_connection *connection, const struct hf_ticket *ticket,
                                  bool is_cache)
{
    const struct hf_conveyor *conveyor = &connection->conveyor;
    uint64_t now_us = now_us_of(connection);
    uint64_t begun_us = hf_conveyor_under_way_since_us(conveyor);
    struct hf_applicant applicant = {
        .is_cache = is_cache,
        .waited_us = now_us - hf_max(ticket->sent_us, conveyor->excused_us),
        .ahead_us = begun_us != 0 ? now_us - begun_us : 0,
    };
    return hf_shedder_judge(&conveyor->dispatch->shedder, applicant, now_us);
}

/* A pipeline shares the fate of its first request, since some clients send all of it again if that
 * one is refused. A bulk load would lose all its data at once, so it is only slowed; and so is a
 * client that has turned its replies off, and would not learn of a refusal. */
static bool is_excess(struct hf_connection *connection, const struct hf_ticket *ticket,
                      bool is_cache)
{
    const struct hf_batch_so_far *batch = &connection->batch;
    if (connection->login.reply_mode != HF_REPLIES_ON ||
        (!presses(connection) && hf_arrivals_is_bulk(&connection->arrivals)))
        return false;
    bool is_pipeline = !presses(connection) && connection->arrivals.backed_up_us == 0;
    if (is_pipeline && (batch->is_admitted || batch->refused_sent_us == ticket->sent_us))
        return !batch->is_admitted;
    enum hf_shed_verdict admission = judge(connection, ticket, is_cache);
    connection->was_late |= admission == HF_TOO_LATE;
    return admission != HF_ADMITTED;
}

static bool shed(struct hf_connection *connection, const struct hf_ticket *ticket,
                 const struct hf_request *request, struct hf_arena *arena)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    const struct hf_host *host = &dispatch->executor.host;
    bool is_cache = hf_command_is_cache(request->command, request->words, host);
    connection->is_being_refused = is_excess(connection, ticket, is_cache);
    if (!connection->is_being_refused) {
        connection->batch.is_admitted = true;
        return false;
    }
    if (hf_command_is_urgent(request->command, request->words, host, arena))
        return false;
    connection->batch.refused_sent_us = ticket->sent_us;
    dispatch->stats.shed_count++;
    dispatch->stats.shed_cache_count += is_cache;
    hf_conveyor_reply(&connection->conveyor, ticket,
                      hf_refusal_view(&dispatch->overloaded, request->dialect));
    return true;
}

bool hf_admission_allows(struct hf_connection *connection, const struct hf_ticket *ticket,
                         const struct hf_request *request, struct hf_arena *arena)
{
    struct hf_dispatch *dispatch = connection->conveyor.dispatch;
    connection->batch.count++;
    if (hf_ticket_is_past_deadline(ticket, now_us_of(connection))) {
        dispatch->stats.overdue_count++;
        hf_conveyor_reply(&connection->conveyor, ticket,
                          hf_refusal_view(&dispatch->overdue, request->dialect));
        return false;
    }
    if (dispatch->shedder.is_shedding)
        return !shed(connection, ticket, request, arena);
    connection->batch.is_admitted = true;
    connection->is_being_refused = false;
    return true;
}
