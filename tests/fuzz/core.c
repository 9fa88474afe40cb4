/* Peers' messages, from their envelopes into a live core. Three replicas talk among themselves, so
 * that a bad message meets every state. The input is a list of steps, which let them run, cut them
 * off, and forge or alter what they say.
 *
 * A forged message can make two replicas disagree, so the checks are on each one by itself. */
#include "replication/core/replica.h"
#include "replication/links/envelope.h"
#include "tests/fuzz/target.h"

enum {
    NODE_COUNT = 3,
    ROUND_LIMIT = 400
};

enum step {
    STEP_RUN, /* u8 rounds. */
    STEP_PROPOSE,
    STEP_CUT_OFF,   /* u8: a bit for each node. */
    STEP_HAND_OVER, /* u8 heir. */
    STEP_RESTART,   /* u8 node. */
    STEP_OVERRIDE,  /* u8 messages to skip, u8 size, and fields to add to the ReplicaMessage. */
    STEP_FLIP,      /* u8 offset, u8 bits: in the next message that has entries. */
    STEP_FORGE,     /* u8 sender, u8 receiver, u8 size, and a frame. */
    STEP_ORDER,     /* u8 node, u8 order, u8 member. */
    STEP_COUNT
};

struct node {
    struct hf_replica *replica;
    struct hf_buffer log; /* One run, from index 1. */
    uint64_t last_index;
    struct hf_vote vote;
};

struct world {
    struct node nodes[NODE_COUNT];
    struct hf_instant now;
    unsigned rounds;
    struct hf_buffer mail; /* u8 sender, u8 receiver, frame. */
    unsigned cut_off;
    unsigned skips;
    struct hf_slice override;
    uint8_t flip_offset;
    uint8_t flip_bits;
};

static const struct hf_group founding = {
    .seat_count = NODE_COUNT,
    .seats = {{{"a"}, .address.text = "a:1"},
              {{"b"}, .address.text = "b:1"},
              {{"c"}, .address.text = "c:1"}},
};

static const struct hf_id *id_of(size_t node)
{
    return &founding.seats[node % NODE_COUNT].member;
}

static struct hf_slice log_after(const struct node *node, uint64_t index)
{
    struct hf_slice run = hf_buffer_view(&node->log);
    for (struct hf_entry entry; index > 0; index--)
        HF_ASSERT(hf_entry_take(&run, &entry));
    return run;
}

static void post(struct world *world, size_t from, size_t to, const struct hf_message *message)
{
    Hf__ReplicaMessage wire = hf_message_to_wire(message);
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_REPLICA;
    envelope.replica = &wire;

    struct hf_arena arena = {0};
    if (world->override.size > 0 && world->skips-- == 0) {
        struct hf_buffer packed = {0};
        hf_message_put(&packed, &wire.base);
        hf_buffer_append(&packed, fuzz_take_up_to(&world->override, SIZE_MAX));
        Hf__ReplicaMessage *altered =
            hf_message_unpack(wire.base.descriptor, hf_buffer_view(&packed), &arena);
        envelope.replica = altered != NULL ? altered : &wire;
        hf_buffer_free(&packed);
    }
    hf_put_u8(&world->mail, (uint8_t)from);
    hf_put_u8(&world->mail, (uint8_t)to);
    hf_envelope_put(&world->mail, &envelope, message->entries);
    hf_arena_free(&arena);

    size_t size = message->entries.size;
    if (size > 0) {
        uint8_t *end = (uint8_t *)hf_buffer_data(&world->mail) + hf_buffer_size(&world->mail);
        (end - size)[world->flip_offset % size] ^= world->flip_bits;
        world->flip_bits = 0;
    }
}

static void append(struct node *node, struct hf_slice run)
{
    hf_buffer_append(&node->log, run);
    for (struct hf_entry entry; hf_entry_take(&run, &entry);)
        HF_ASSERT(entry.position.index == ++node->last_index);
    HF_ASSERT(run.size == 0);
}

static void save_vote(struct node *node, const struct hf_vote *vote)
{
    bool is_free = vote->epoch > node->vote.epoch || node->vote.member.text[0] == '\0';
    HF_ASSERT(vote->epoch >= node->vote.epoch);
    HF_ASSERT(is_free || hf_id_equal(&vote->member, &node->vote.member));
    node->vote = *vote;
}

static void act(struct world *world, size_t which, const struct hf_action *action,
                uint64_t commit_index)
{
    struct node *node = &world->nodes[which];
    if (action->kind == HF_ACTION_APPEND) {
        append(node, action->entries);
    } else if (action->kind == HF_ACTION_SAVE_VOTE) {
        save_vote(node, &action->vote);
    } else if (action->kind == HF_ACTION_CUT) {
        HF_ASSERT(action->position.index >= commit_index);
        node->last_index = action->position.index;
        size_t dropped = log_after(node, node->last_index).size;
        hf_buffer_truncate(&node->log, hf_buffer_size(&node->log) - dropped);
    } else if (action->kind == HF_ACTION_SEND) {
        for (size_t to = 0; to < NODE_COUNT; to++) {
            if (hf_id_equal(&action->message.peer, id_of(to)))
                post(world, which, to, &action->message);
        }
    }
}

static const struct hf_replica_view *view_of(const struct world *world, size_t which)
{
    return hf_replica_view(world->nodes[which].replica);
}

static void step(struct world *world, size_t which, struct hf_event event)
{
    const struct hf_replica_view *view = view_of(world, which);
    struct hf_replica_view before = *view;
    event.now = world->now;
    struct hf_actions actions = hf_replica_step(world->nodes[which].replica, &event);
    for (size_t i = 0; i < actions.count; i++)
        act(world, which, &actions.at[i], before.commit_index);
    HF_ASSERT(view->epoch >= before.epoch && view->commit_index >= before.commit_index);
    HF_ASSERT(view->last.index == world->nodes[which].last_index);
    HF_ASSERT(view->last.epoch <= view->epoch);
}

static void start(struct world *world, size_t which)
{
    struct node *node = &world->nodes[which];
    hf_replica_free(node->replica);
    node->replica = hf_replica_create(&(struct hf_replica_options){
        .id = *id_of(which),
        .incarnation = which + 1,
        .seed = world->rounds + which,
        .max_lag_us = 1000000,
        .now = world->now,
        .founding = &founding,
        .vote = node->vote,
    });
    if (node->last_index > 0)
        step(world, which, (struct hf_event){HF_EVENT_RECOVERED, .entries = log_after(node, 0)});
}

static void deliver(struct world *world, size_t from, size_t to, struct hf_slice frame)
{
    struct hf_arena arena = {0};
    struct hf_slice entries;
    struct hf_message message;
    const Hf__Envelope *envelope = hf_envelope_open(frame, &arena, &entries);
    if (from != to && envelope != NULL && envelope->content_case == HF__ENVELOPE__CONTENT_REPLICA &&
        hf_message_from_wire(envelope->replica, &message)) {
        message.peer = *id_of(from);
        message.entries = entries;
        step(world, to, (struct hf_event){HF_EVENT_MESSAGE, .message = &message});
    }
    hf_arena_free(&arena);
}

static void work(struct world *world, size_t which)
{
    struct node *node = &world->nodes[which];
    step(world, which,
         (struct hf_event){HF_EVENT_DISK, .disk = {node->last_index, node->last_index, true}});
    if (world->now.us >= hf_replica_next_tick_us(node->replica))
        step(world, which, (struct hf_event){.kind = HF_EVENT_TICK});
    for (size_t peer = 0; peer < NODE_COUNT; peer++) {
        uint64_t index = hf_replica_wanted_index(node->replica, id_of(peer));
        if (index != 0)
            step(world, which,
                 (struct hf_event){HF_EVENT_STREAM, .peer = id_of(peer),
                                   .entries = log_after(node, index - 1)});
    }
}

static void run_round(struct world *world)
{
    world->now.us += HF_HEARTBEAT_US;
    world->now.wall_ms += HF_HEARTBEAT_US / 1000;
    struct hf_buffer mail = world->mail;
    world->mail = (struct hf_buffer){0};
    for (struct hf_reader reader = {.rest = hf_buffer_view(&mail)}; reader.rest.size > 0;) {
        size_t from = hf_take_u8(&reader);
        size_t to = hf_take_u8(&reader);
        struct hf_slice frame = hf_take_sized(&reader);
        if ((world->cut_off >> from & 1) == (world->cut_off >> to & 1))
            deliver(world, from, to, frame);
    }
    hf_buffer_free(&mail);
    for (size_t which = 0; which < NODE_COUNT; which++)
        work(world, which);
}

static void tell_primaries(struct world *world, struct hf_event event)
{
    for (size_t which = 0; which < NODE_COUNT; which++) {
        if (view_of(world, which)->serving && !view_of(world, which)->draining)
            step(world, which, event);
    }
}

/* What operators, disks and signals tell a replica, which it must cope with in any state. */
static void give_order(struct world *world, size_t which, struct hf_reader *steps)
{
    static const enum hf_event_kind kinds[] = {
        HF_EVENT_AMEND, HF_EVENT_STAND,    HF_EVENT_HEALTH,  HF_EVENT_STOP,
        HF_EVENT_FORCE, HF_EVENT_SET_MODE, HF_EVENT_REFUSED, HF_EVENT_RECONNECTED};
    uint8_t order = hf_take_u8(steps);
    unsigned variant = order / HF_COUNT_OF(kinds);
    const struct hf_seat *seat = &founding.seats[hf_take_u8(steps) % NODE_COUNT];
    struct hf_amendment amendment = {variant % 4, seat->member, variant / 4 % 3, seat->address,
                                     variant / 4 % 2};
    struct hf_event event = {kinds[order % HF_COUNT_OF(kinds)], .peer = &seat->member};
    if (event.kind == HF_EVENT_AMEND)
        event.amendment = &amendment;
    else if (event.kind == HF_EVENT_HEALTH)
        event.health = variant % 3;
    else
        event.mode = variant % 2;
    step(world, which, event);
}

static void take_step(struct world *world, struct hf_reader *steps)
{
    enum step kind = hf_take_u8(steps) % STEP_COUNT;
    uint8_t operand = kind == STEP_PROPOSE ? 0 : hf_take_u8(steps);
    switch (kind) {
    case STEP_RUN:
        for (operand %= 64; operand > 0 && world->rounds < ROUND_LIMIT; operand--, world->rounds++)
            run_round(world);
        break;
    case STEP_PROPOSE:
        tell_primaries(world, (struct hf_event){HF_EVENT_PROPOSE, .payload = HF_LITERAL("data")});
        break;
    case STEP_CUT_OFF: world->cut_off = operand; break;
    case STEP_HAND_OVER:
        tell_primaries(world, (struct hf_event){HF_EVENT_HAND_OVER, .peer = id_of(operand)});
        break;
    case STEP_ORDER: give_order(world, operand % NODE_COUNT, steps); break;
    case STEP_RESTART: start(world, operand % NODE_COUNT); break;
    case STEP_OVERRIDE:
        world->skips = operand % 16;
        world->override = hf_take(steps, hf_take_u8(steps));
        break;
    case STEP_FLIP:
        world->flip_offset = operand;
        world->flip_bits = hf_take_u8(steps);
        break;
    default: {
        size_t to = hf_take_u8(steps) % NODE_COUNT;
        deliver(world, operand % NODE_COUNT, to, hf_take(steps, hf_take_u8(steps)));
    }
    }
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct world world = {.now = {1000000, 1800000000000}};
    for (size_t which = 0; which < NODE_COUNT; which++)
        start(&world, which);
    struct hf_reader steps = {.rest = input};
    while (steps.rest.size > 0)
        take_step(&world, &steps);

    bool has_primary = false;
    for (size_t which = 0; which < NODE_COUNT; which++) {
        has_primary |= view_of(&world, which)->serving;
        hf_replica_free(world.nodes[which].replica);
        hf_buffer_free(&world.nodes[which].log);
    }
    hf_buffer_free(&world.mail);
    return has_primary && !steps.overrun;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    /* clang-format off */
    static const uint8_t failover[] = {
        STEP_RUN, 20, STEP_CUT_OFF, 1, STEP_PROPOSE, STEP_RUN, 50, STEP_PROPOSE, STEP_CUT_OFF, 0,
        STEP_OVERRIDE, 2, 4, 8 << 3, 1, 12 << 3, 2, STEP_RUN, 10};
    static const uint8_t switchover[] = {
        STEP_FLIP, 24, 1, STEP_RUN, 20, STEP_PROPOSE, STEP_RESTART, 2, STEP_HAND_OVER, 1,
        STEP_OVERRIDE, 5, 4, 4 << 3, 1, 15 << 3, 9, STEP_RUN, 20,
        STEP_FORGE, 0, 2, 8, 4, 0, 0, 0, 1 << 3 | 2, 2, 1 << 3, HF_MESSAGE_VOTE};
    static const uint8_t pair[] = { /* Removes c, and adds it again. */
        STEP_RUN, 20, STEP_ORDER, 0, 8 * HF_AMEND_REMOVE, 2, STEP_RUN, 30, STEP_PROPOSE,
        STEP_OVERRIDE, 3, 3, 0x98, 1, HF_HEALTH_STALLED, STEP_ORDER, 0, 8 * HF_AMEND_ADD, 2,
        STEP_RUN, 30};
    static const uint8_t force[] = {
        STEP_RUN, 20, STEP_CUT_OFF, 4, STEP_PROPOSE, STEP_RUN, 40, STEP_ORDER, 2, 4, 0,
        STEP_RUN, 5, STEP_CUT_OFF, 0, STEP_RUN, 10};
    /* clang-format on */
    hf_put_sized(seeds, hf_slice_of(pair, sizeof(pair)));
    hf_put_sized(seeds, hf_slice_of(force, sizeof(force)));
    hf_put_sized(seeds, hf_slice_of(failover, sizeof(failover)));
    hf_put_sized(seeds, hf_slice_of(switchover, sizeof(switchover)));
}

const struct fuzz_target fuzz_core = {"core", 500, .sow = sow, .run = run};
