#include "server/front/channels.h"

#include "server/commands/audience.h"
#include "server/front/foresight.h"
#include "server/front/parcel.h"

#define UNSENT_LIMIT (4 * HF_MIB)

static void send_parcel(struct hf_channel *channel)
{
    if (hf_buffer_size(&channel->parcel) == 0)
        return;
    Hf__Answers answers = HF__ANSWERS__INIT;
    answers.channel = channel->number;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_ANSWERS;
    envelope.answers = &answers;
    hf_parcel_send(&channel->parcel, channel->link, &envelope);
}

static void send_answer(struct hf_channel *channel, const struct hf_answer *answer)
{
    hf_parcel_put_answer(&channel->parcel, answer);
    if (hf_buffer_size(&channel->parcel) >= HF_PARCEL_SIZE)
        send_parcel(channel);
}

static void close_channel(struct hf_channels *channels, struct hf_channel *channel)
{
    if (channel->link != NULL) {
        hf_waiters_withdraw_all(&channels->executor->waiters, channel->boot_id);
        hf_watches_release_member(&channels->executor->watches, channel->boot_id);
    }
    hf_sidings_close(&channels->sidings, channel);
    hf_buffer_free(&channel->held);
    hf_buffer_free(&channel->parcel);
    hf_subscriber_free(&channel->subscriber);
    *channel = (struct hf_channel){0};
}

static struct hf_channel *channel_of(struct hf_channels *channels, const struct hf_link *link)
{
    return &channels->of_peer[hf_link_name(link)->peer];
}

static bool is_in_office(const struct hf_member *member, uint64_t epoch)
{
    const struct hf_replica_view *view = hf_member_view(member);
    return view->role == HF_ROLE_PRIMARY && view->epoch == epoch;
}

void hf_channels_free(struct hf_channels *channels)
{
    for (size_t i = 0; i < HF_COUNT_OF(channels->of_peer); i++)
        close_channel(channels, &channels->of_peer[i]);
    hf_arena_free(&channels->arena);
}

void hf_channels_on_link_change(struct hf_channels *channels, const struct hf_link *link)
{
    close_channel(channels, channel_of(channels, link));
}

void hf_channels_on_open(struct hf_channels *channels, struct hf_link *link,
                         const Hf__ChannelOpen *open)
{
    const struct hf_member *member = channels->executor->member;
    struct hf_channel *channel = channel_of(channels, link);
    close_channel(channels, channel);
    if (!is_in_office(member, open->epoch) || open->boot_id == 0)
        return; /* The sender will hear of the next primary, and open another. */
    *channel = (struct hf_channel){
        .link = link,
        .number = open->channel,
        .epoch = open->epoch,
        .boot_id = open->boot_id,
        .fence_index = hf_member_view(member)->last.index,
    };
}

static void answer_at_gate(const struct hf_channels *channels, struct hf_channel *channel,
                           struct hf_tag tag, const struct hf_outcome *outcome)
{
    struct hf_answer answer = {tag.connection, tag.sequence, outcome->entry.index, outcome->reply};
    if (hf_member_is_open(channels->executor->member, &outcome->gate)) {
        send_answer(channel, &answer);
    } else {
        hf_buffer_append(&channel->held, hf_slice_of(&outcome->gate, sizeof(outcome->gate)));
        hf_parcel_put_answer(&channel->held, &answer);
    }
}

void hf_channels_on_resumed(struct hf_channels *channels, struct hf_tag tag,
                            const struct hf_outcome *outcome)
{
    for (size_t i = 0; i < HF_COUNT_OF(channels->of_peer); i++) {
        if (channels->of_peer[i].boot_id == tag.boot_id)
            answer_at_gate(channels, &channels->of_peer[i], tag, outcome);
    }
}

/* NULL if the message was sent on one that is over. */
static struct hf_channel *find_open(struct hf_channels *channels, const struct hf_link *link,
                                    uint64_t number)
{
    struct hf_channel *channel = channel_of(channels, link);
    bool is_open = channel->link != NULL && channel->number == number &&
                   is_in_office(channels->executor->member, channel->epoch);
    return is_open ? channel : NULL;
}

/* What a connection says of its requests must not overtake them. */
static bool has_side_tracked(struct hf_channels *channels, const struct hf_channel *channel,
                             uint64_t connection)
{
    const struct hf_siding *siding = hf_sidings_find(&channels->sidings, channel, connection);
    return siding != NULL && hf_buffer_size(&siding->requests) > 0;
}

enum hf_verdict hf_channels_on_withdrawal(struct hf_channels *channels, const struct hf_link *link,
                                          const Hf__Withdrawal *withdrawal)
{
    const struct hf_channel *channel = find_open(channels, link, withdrawal->channel);
    if (channel == NULL)
        return HF_VERDICT_TAKEN;
    if (has_side_tracked(channels, channel, withdrawal->connection))
        return HF_VERDICT_LATER;
    hf_waiters_withdraw(&channels->executor->waiters, channel->boot_id, withdrawal->connection);
    return HF_VERDICT_TAKEN;
}

enum hf_verdict hf_channels_on_unwatch(struct hf_channels *channels, const struct hf_link *link,
                                       const Hf__Unwatch *unwatch)
{
    const struct hf_channel *channel = find_open(channels, link, unwatch->channel);
    if (channel == NULL)
        return HF_VERDICT_TAKEN;
    if (has_side_tracked(channels, channel, unwatch->connection))
        return HF_VERDICT_LATER;
    hf_watches_release(&channels->executor->watches,
                       (struct hf_caller){channel->boot_id, unwatch->connection}, unwatch->round);
    return HF_VERDICT_TAKEN;
}

enum hf_verdict hf_channels_on_tallies(struct hf_channels *channels, const struct hf_link *link,
                                       const Hf__Tallies *tallies, struct hf_slice attachment)
{
    struct hf_executor *executor = channels->executor;
    struct hf_channel *channel = find_open(channels, link, tallies->channel);
    if (channel == NULL)
        return HF_VERDICT_TAKEN;
    if (!hf_budget_allows(&channels->budget, hf_member_now_us(executor->member)))
        return HF_VERDICT_LATER;
    if (channel->subscriber == NULL)
        channel->subscriber = hf_subscriber_create(NULL);
    return hf_audience_hear(executor->host.audience, channel->subscriber, attachment)
               ? HF_VERDICT_TAKEN
               : HF_VERDICT_MALFORMED;
}

static void answer_probe_if_due(const struct hf_member *member, struct hf_channel *channel)
{
    if (!channel->is_probed || !hf_member_is_open(member, &channel->probe_gate))
        return;
    channel->is_probed = false;
    Hf__ProbeAnswer wire = HF__PROBE_ANSWER__INIT;
    wire.channel = channel->number;
    wire.index = channel->probe_gate.index;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_PROBE_ANSWER;
    envelope.probe_answer = &wire;
    hf_link_send(channel->link, &envelope, (struct hf_slice){0});
}

/* It is answered like a read of everything that has been acknowledged. */
void hf_channels_on_probe(struct hf_channels *channels, const struct hf_link *link,
                          const Hf__Probe *probe)
{
    struct hf_member *member = channels->executor->member;
    struct hf_channel *channel = find_open(channels, link, probe->channel);
    if (channel == NULL)
        return;
    channel->is_probed = true;
    channel->probe_gate =
        hf_member_gate(member, hf_member_view(member)->acknowledged_index, HF_EVIDENCE_LEASE);
}

static bool is_clogged(const struct hf_channel *channel)
{
    return hf_buffer_size(&channel->held) + hf_link_backlog(channel->link) >= UNSENT_LIMIT;
}

static bool has_turn(struct hf_channels *channels, const struct hf_channel *channel)
{
    return !is_clogged(channel) && channels->passes_to_skip == 0 &&
           hf_budget_allows(&channels->budget, hf_member_now_us(channels->executor->member));
}

static bool is_past_deadline(const struct hf_member *member, const struct hf_request *request)
{
    return request->deadline_ms != 0 &&
           hf_replica_time_ms(hf_member_replica(member), hf_member_now_us(member)) >
               request->deadline_ms;
}

/* Reads the clock afterwards. */
static enum hf_verdict run(struct hf_channels *channels, struct hf_channel *channel,
                           struct hf_tag tag, struct hf_request *request)
{
    struct hf_executor *executor = channels->executor;
    uint64_t run_count = executor->run_count;
    struct hf_reply refusal = hf_reply_begin(request->dialect, &executor->reply);
    request->command = hf_command_admit_forwarded(request->words, &refusal);
    /* A newer member may know commands that we do not. A refusal must not overtake the writes
     * before it, whose fate the sender infers from later answers. */
    struct hf_outcome outcome = {
        .reply = hf_buffer_view(refusal.out),
        .gate = {.epoch = channel->epoch, .index = hf_member_view(executor->member)->last.index},
    };
    if (is_past_deadline(executor->member, request)) {
        executor->host.stats->overdue_count++;
        outcome.reply = hf_refusal_view(channels->overdue, request->dialect);
    } else if (request->command != NULL) {
        if (hf_command_access(request->command) == HF_ACCESS_CONNECTION)
            return HF_VERDICT_MALFORMED;
        if (!hf_executor_can_run(executor, request->command))
            return HF_VERDICT_LATER;
        outcome = hf_execute(executor, request, tag);
    }
    if (!outcome.parked)
        answer_at_gate(channels, channel, tag, &outcome);
    hf_turns_note(channels->turns, tag.boot_id ^ tag.connection,
                  hf_executor_clock_after(executor, run_count));
    return HF_VERDICT_TAKEN;
}

static enum hf_verdict run_next(struct hf_channels *channels, struct hf_channel *channel,
                                struct hf_slice *parcel)
{
    const struct hf_member *member = channels->executor->member;
    if (!has_turn(channels, channel))
        return HF_VERDICT_LATER;

    struct hf_slice bytes = *parcel;
    struct hf_tag tag = {.boot_id = channel->boot_id};
    struct hf_request request;
    hf_arena_reset(&channels->arena);
    if (!hf_parcel_take_request(parcel, &channels->arena, &tag, &request))
        return HF_VERDICT_MALFORMED;
    bytes.size -= parcel->size;
    struct hf_siding *siding = hf_sidings_find(&channels->sidings, channel, tag.connection);
    if (siding != NULL)
        return hf_sidings_add(&channels->sidings, siding, bytes) ? HF_VERDICT_TAKEN
                                                                 : HF_VERDICT_LATER;
    uint64_t begun_us = hf_member_now_us(member);
    enum hf_verdict verdict = run(channels, channel, tag, &request);
    hf_sidings_note_run(&channels->sidings, channel, tag.connection, begun_us,
                        hf_member_now_us(member));
    return verdict;
}

/* Returns false if its first request must wait. */
static bool run_side_tracked(struct hf_channels *channels, struct hf_siding *siding)
{
    struct hf_slice rest = hf_buffer_view(&siding->requests);
    struct hf_tag tag = {.boot_id = siding->channel->boot_id};
    struct hf_request request;
    hf_arena_reset(&channels->arena);
    if (!has_turn(channels, siding->channel) ||
        !hf_parcel_take_request(&rest, &channels->arena, &tag, &request) ||
        run(channels, siding->channel, tag, &request) == HF_VERDICT_LATER)
        return false;
    hf_buffer_consume(&siding->requests, hf_buffer_size(&siding->requests) - rest.size);
    return true;
}

static void serve_siding(struct hf_channels *channels, struct hf_siding *siding)
{
    const struct hf_member *member = channels->executor->member;
    uint64_t begun_us = hf_member_now_us(member);
    if (begun_us < siding->stint.rest_until_us || !is_in_office(member, siding->channel->epoch) ||
        !run_side_tracked(channels, siding)) {
        hf_sidings_free_if_idle(&channels->sidings, siding, begun_us);
        return;
    }
    while (hf_member_now_us(member) - begun_us < HF_SIDING_SHARE_US &&
           run_side_tracked(channels, siding))
        continue;
    channels->has_more = true; /* In the siding, or in a line that waited for it. */
    hf_sidings_end_turn(&channels->sidings, siding, channels->turns, begun_us,
                        hf_member_now_us(member));
}

void hf_channels_serve_sidings(struct hf_channels *channels)
{
    struct hf_sidings *sidings = &channels->sidings;
    if (sidings->count == 0 || channels->passes_to_skip > 0)
        return;
    channels->has_more = channels->budget.spent;
    channels->budget = (struct hf_budget){0};
    struct hf_member *member = channels->executor->member;
    (void)hf_member_read_clock(member);
    for (size_t i = 0;
         i < HF_SIDING_LIMIT && hf_budget_allows(&channels->budget, hf_member_now_us(member));
         i++) {
        struct hf_siding *siding = &sidings->at[sidings->next++ % HF_SIDING_LIMIT];
        if (siding->channel != NULL)
            serve_siding(channels, siding);
    }
}

/* Returns the size of the rest of the parcel, which it has not looked at. */
static size_t fetch_ahead(struct hf_channels *channels, struct hf_slice parcel)
{
    struct hf_foresight foresight;
    foresight.count = 0;
    struct hf_tag tag;
    struct hf_request request;
    hf_arena_reset(&channels->arena);
    for (size_t i = 0; i < HF_WISH_LIMIT && !hf_foresight_is_full(&foresight) &&
                       hf_parcel_take_request(&parcel, &channels->arena, &tag, &request);
         i++)
        hf_foresight_add(&foresight, request.words, request.database);
    hf_foresight_fetch(&foresight, channels->executor->member);
    return parcel.size;
}

enum hf_verdict hf_channels_on_forward(struct hf_channels *channels, struct hf_link *link,
                                       const Hf__Forward *forward, struct hf_slice parcel)
{
    struct hf_channel *channel = find_open(channels, link, forward->channel);
    if (channel == NULL)
        return HF_VERDICT_TAKEN; /* Unrun: the sender's next route sends it again. */
    (void)hf_member_read_clock(channels->executor->member);
    struct hf_slice rest = hf_slice_skip(parcel, channel->taken_size);
    size_t unseen_size = hf_member_can_read(channels->executor->member) ? rest.size : 0;
    while (rest.size > 0) {
        if (rest.size <= unseen_size)
            unseen_size = fetch_ahead(channels, rest);
        enum hf_verdict verdict = run_next(channels, channel, &rest);
        if (verdict != HF_VERDICT_TAKEN)
            return verdict;
        channel->taken_size = parcel.size - rest.size;
    }
    channel->taken_size = 0;
    return HF_VERDICT_TAKEN;
}

/* The fence waits for a real commit, in async mode too; and in a pair, for both disks. */
static void send_ready_if_due(const struct hf_member *member, struct hf_channel *channel)
{
    const struct hf_replica_view *view = hf_member_view(member);
    if (channel->ready ||
        hf_min(view->commit_index, view->acknowledged_index) < channel->fence_index)
        return;
    channel->ready = true;
    Hf__ChannelReady ready = HF__CHANNEL_READY__INIT;
    ready.takes_deadlines = true;
    ready.takes_principals = true;
    ready.channel = channel->number;
    ready.fence_epoch = channel->epoch;
    ready.fence_index = channel->fence_index;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_CHANNEL_READY;
    envelope.channel_ready = &ready;
    hf_link_send(channel->link, &envelope, (struct hf_slice){0});
}

static void release_answers(const struct hf_member *member, struct hf_channel *channel)
{
    struct hf_gate gate;
    while (hf_buffer_size(&channel->held) > 0) {
        struct hf_slice rest = hf_buffer_view(&channel->held);
        HF_ASSERT(rest.data != NULL);
        memcpy(&gate, rest.data, sizeof(gate));
        /* Its sender gives up on a stranded write, which must not hold up the reads behind it. */
        bool is_open = hf_member_is_open(member, &gate);
        if (!is_open && !hf_member_is_stranded(member, &gate))
            break;
        rest = hf_slice_skip(rest, sizeof(gate));
        struct hf_answer answer;
        bool is_whole = hf_parcel_take_answer(&rest, &answer);
        HF_ASSERT(is_whole);
        if (is_open)
            send_answer(channel, &answer);
        hf_buffer_consume(&channel->held, hf_buffer_size(&channel->held) - rest.size);
    }
    hf_buffer_shrink(&channel->held, UNSENT_LIMIT);
}

bool hf_channels_release(struct hf_channels *channels)
{
    const struct hf_member *member = channels->executor->member;
    bool again = channels->has_more || channels->budget.spent || channels->passes_to_skip > 0;
    channels->has_more = false;
    channels->passes_to_skip -= channels->passes_to_skip > 0;
    channels->budget = (struct hf_budget){0};
    for (size_t i = 0; i < HF_COUNT_OF(channels->of_peer); i++) {
        struct hf_channel *channel = &channels->of_peer[i];
        if (channel->link == NULL)
            continue;
        if (!is_in_office(member, channel->epoch)) {
            send_parcel(channel);
            close_channel(channels, channel);
            continue;
        }
        send_ready_if_due(member, channel);
        answer_probe_if_due(member, channel);
        release_answers(member, channel);
        send_parcel(channel);
        /* If the kernel takes all that clogged it, nothing else wakes us. */
        bool was_clogged = is_clogged(channel);
        hf_link_flush(channel->link);
        again |= was_clogged && !is_clogged(channel);
    }
    return again;
}
