#include "client.h"

#include <inttypes.h>

#include "base/memory.h"
#include "history.h"
#include "members.h"
#include "proto/frame.h"

#define TAG_LIFE_MS (3600 * UINT64_C(1000))

enum {
    DEPTH_LIMIT = 4,
    ATTEMPT_LIMIT = 6,
    BALLAST_LIMIT = 12000
};

/* A request under way. A native client's lane belongs to it. */
struct slot {
    struct operation *operation; /* NULL while it is free. */
    uint64_t lane[2];
    uint64_t expires_ms;
    size_t ballast_size;
    bool makes_room; /* Under the quota. */
    bool waits;
    unsigned attempts;
    bool in_doubt;   /* An attempt may have been applied. */
    uint64_t ticket; /* Its place on the connection, from 1; 0 until it is sent. */
};

struct client {
    struct world *world;
    char name[16];
    bool native;
    bool only_reads; /* So that no write holds up its reads at a primary that is cut off. */
    size_t depth;
    uint64_t patience_us;
    struct member *home; /* A probe's only member; otherwise NULL. */

    struct connection *connection;
    uint64_t sent_count;
    uint64_t answered_count;
    const struct operation *answered[LIST_COUNT]; /* The newest on this connection. */
    struct slot slots[DEPTH_LIMIT];
    struct operation *grant;
    bool succeeded;
    bool met_quota;
    uint64_t group_time_ms; /* At the start of the run, as far as it knows. */
    struct timer turn;
    struct timer impatience;
};

static bool is_idle(const struct client *client)
{
    for (size_t i = 0; i < client->depth; i++) {
        if (client->slots[i].operation != NULL)
            return false;
    }
    return true;
}

static void finish(struct client *client, struct slot *slot, enum outcome outcome,
                   const struct reply *reply)
{
    struct operation *operation = slot->operation;
    slot->operation = NULL;
    if (slot->attempts == 1)
        operation->predecessor = client->answered[operation->list];
    history_end(client->world->history, operation, outcome, reply);
    if (outcome != OUTCOME_DONE) {
        if (client->home != NULL)
            timer_set(&client->turn, os.now_us + 50 * MS);
        return;
    }
    client->succeeded = true;
    if (operation->kind == OPERATION_LOCK)
        client->grant = operation;
    else if (operation->kind != OPERATION_UNLOCK && slot->attempts == 1 &&
             operation->max_age_ms == 0)
        client->answered[operation->list] = operation;
}

static void give_up(struct client *client, struct slot *slot)
{
    finish(client, slot, slot->in_doubt ? OUTCOME_UNKNOWN : OUTCOME_NOT_APPLIED, NULL);
}

static void retry_or_give_up(struct client *client, struct slot *slot)
{
    slot->ticket = 0;
    if (!client->native || slot->operation->kind == OPERATION_READ ||
        slot->attempts == ATTEMPT_LIMIT)
        give_up(client, slot);
    else
        timer_set(&client->turn, os.now_us + spread(MS, 100 * MS));
}

static void hang_up(void *context)
{
    struct client *client = context;
    TRACE(client->name, "is disconnected");
    connection_close(client->connection);
    client->connection = NULL;
    timer_cancel(&client->impatience);
    for (struct slot *slot = client->slots; slot < client->slots + client->depth; slot++) {
        if (slot->operation != NULL && slot->ticket != 0) {
            slot->in_doubt = true;
            retry_or_give_up(client, slot);
        }
    }
}

static void trace_reply(const struct client *client, const struct slot *slot,
                        const struct reply *reply)
{
    unsigned number = slot->operation->number;
    struct hf_slice version = reply->strings[1];
    if (reply->status != HF_OK)
        os_trace(client->name, "<- %u: %.*s", number, (int)hf_min(reply->message.size, 64),
                 reply->message.data);
    else if (version.size > 0)
        os_trace(client->name, "<- %u: %zu items, version %.*s", number,
                 reply->strings[0].size / ITEM_SIZE, (int)version.size, version.data);
    else
        os_trace(client->name, "<- %u: %" PRIu64, number, reply->integer);
}

static bool mentions(const struct reply *reply, const char *words)
{
    return memmem(reply->message.data, reply->message.size, words, strlen(words)) != NULL;
}

static void check_refusal(struct client *client, const struct operation *operation,
                          const struct reply *reply)
{
    const struct world *world = client->world;
    bool has_cause;
    if (reply->status == HF_FULL && mentions(reply, "--max-data")) {
        count(TALLY_OVER_QUOTA);
        client->met_quota = true;
        has_cause = world->plan.max_data_kib != 0 && operation->kind != OPERATION_UNLOCK;
    } else if (reply->status == HF_FULL) {
        has_cause = world->disk_was_filled;
    } else if (reply->status == HF_REFUSED && mentions(reply, "--min-copies")) {
        count(TALLY_TOO_FEW_COPIES);
        has_cause = world->plan.min_copies > 1;
    } else {
        return;
    }
    if (!has_cause || operation->kind == OPERATION_READ)
        os_fail("request %u was refused without a cause: %.*s", operation->number,
                (int)reply->message.size, reply->message.data);
}

static void take_error(struct client *client, struct slot *slot, const struct reply *reply)
{
    enum operation_kind kind = slot->operation->kind;
    check_refusal(client, slot->operation, reply);
    slot->in_doubt |= reply->status == HF_OUTCOME_UNKNOWN;
    if (reply->time_ms != 0)
        client->group_time_ms = reply->time_ms - os.now_us / MS;
    if (reply->time_ms != 0 || reply->status == HF_TOO_LARGE ||
        (reply->status == HF_CONFLICT && (kind == OPERATION_LOCK || kind == OPERATION_UNLOCK)))
        give_up(client, slot);
    else if (reply->status == HF_UNAVAILABLE || reply->status == HF_REFUSED ||
             reply->status == HF_FULL ||
             (reply->status == HF_OUTCOME_UNKNOWN && kind != OPERATION_READ))
        retry_or_give_up(client, slot);
    else
        os_fail("request %u got the error %.*s", slot->operation->number, (int)reply->message.size,
                reply->message.data);
}

static void on_reply(void *owner, const struct reply *reply)
{
    struct client *client = owner;
    struct slot *slot = client->slots;
    client->answered_count++;
    while (slot->operation == NULL || slot->ticket != client->answered_count)
        slot++;
    if (os.trace != NULL)
        trace_reply(client, slot, reply);
    if (reply->status == HF_OK)
        finish(client, slot, OUTCOME_DONE, reply);
    else
        take_error(client, slot, reply);
    if (client->answered_count == client->sent_count)
        timer_cancel(&client->impatience);
    else
        timer_set(&client->impatience, os.now_us + client->patience_us);
}

static void dial(struct client *client)
{
    static const struct connection_events events = {on_reply, hang_up};
    struct member *member = client->home != NULL ? client->home : any_member(client->world);
    TRACE(client->name, "dials %s", member->machine.name);
    client->connection = connection_open(member, client->native, &events, client);
    client->sent_count = client->answered_count = 0;
    memset(client->answered, 0, sizeof(client->answered));
}

/* Spaces divide the words. */
static void put_text(const struct slot *slot, struct hf_buffer *out)
{
    const struct operation *operation = slot->operation;
    const char *key = list_key(operation->list);
    switch (operation->kind) {
    case OPERATION_APPEND:
        hf_buffer_printf(out, "HF.BATCH 3 APPEND %s " ITEM_FORMAT " 2 HF.GET %s", key,
                         operation->number, key);
        if (slot->ballast_size > 0)
            hf_buffer_printf(out, " 3 SET ballast%u ", operation->number % BALLAST_COUNT);
        for (unsigned i = 0; slot->makes_room && i < BALLAST_COUNT; i++)
            hf_buffer_printf(out, " 2 DEL ballast%u", i);
        break;
    case OPERATION_READ: hf_buffer_printf(out, "HF.GET %s", key); break;
    case OPERATION_LOCK:
        hf_buffer_printf(out, "LOCK.ACQUIRE door %d%s", LOCK_LEASE_MS,
                         slot->waits ? " WAIT 200" : "");
        break;
    case OPERATION_UNLOCK:
        hf_buffer_printf(out, "LOCK.RELEASE door %" PRIu64, operation->grant->token);
        break;
    }
}

static void send_attempt(struct client *client, struct slot *slot)
{
    const struct operation *operation = slot->operation;
    if (client->connection == NULL)
        dial(client);
    if (client->answered_count == client->sent_count)
        timer_set(&client->impatience, os.now_us + client->patience_us);
    slot->ticket = ++client->sent_count;
    if (slot->attempts++ > 0)
        count(TALLY_RETRIES);

    struct hf_buffer text = {0};
    put_text(slot, &text);
    TRACE(client->name, "-> %u: %.*s%s", operation->number, (int)hf_buffer_size(&text),
          hf_buffer_data(&text), operation->max_age_ms > 0 ? " (stale)" : "");
    memset(hf_buffer_extend(&text, slot->ballast_size), 'a' + (int)(operation->number % 26),
           slot->ballast_size);

    ProtobufCBinaryData words[WORD_LIMIT];
    Hf__Tag tag = HF__TAG__INIT;
    tag.lane = hf_field_of(hf_slice_of(slot->lane, sizeof(slot->lane)));
    tag.sequence = operation->number + 1;
    tag.expires_ms = slot->expires_ms;
    Hf__Command command = HF__COMMAND__INIT;
    command.words = words;
    command.n_words = split_words(hf_buffer_view(&text), words);
    command.tag = operation->kind != OPERATION_READ ? &tag : NULL;
    command.max_age_ms = operation->max_age_ms;
    connection_put_command(client->connection, &command);
    hf_buffer_free(&text);
}

static struct operation choose_operation(struct client *client)
{
    struct operation wanted = {.list = between(0, client->world->plan.list_count - 1)};
    if (client->only_reads || one_in(3)) {
        wanted.kind = OPERATION_READ;
        wanted.max_age_ms = client->native && one_in(3) ? (uint32_t)spread(20, 1000) : 0;
    } else if (client->grant != NULL && one_in(2)) {
        wanted.kind = OPERATION_UNLOCK;
        wanted.grant = client->grant;
        client->grant = NULL;
    } else if (one_in(8)) {
        wanted.kind = OPERATION_LOCK;
    }
    return wanted;
}

static void begin(struct client *client, struct slot *slot, struct operation wanted)
{
    const struct plan *plan = &client->world->plan;
    bool makes_room = client->home != NULL && client->met_quota;
    bool heavy = wanted.kind == OPERATION_APPEND && !makes_room && one_in(plan->ballast_one_in);
    *slot = (struct slot){
        .operation = history_begin(client->world->history, &wanted),
        .lane = {slot->lane[0], slot->lane[1]},
        .expires_ms = client->group_time_ms + os.now_us / MS + TAG_LIFE_MS,
        .ballast_size = heavy ? between(1, BALLAST_LIMIT) : 0,
        .makes_room = makes_room,
        .waits = one_in(3),
    };
}

static void take_turn(void *context)
{
    struct client *client = context;
    struct world *world = client->world;
    bool goes_on = !world->calm && !history_is_full(world->history);
    if (goes_on && client->connection != NULL && is_idle(client) && one_in(20))
        hang_up(client);
    if (client->home != NULL && is_idle(client))
        begin(client, client->slots, (struct operation){.kind = OPERATION_APPEND});
    size_t wanted_count = goes_on ? between(1, client->depth) : 0;
    for (struct slot *slot = client->slots; slot < client->slots + client->depth; slot++) {
        if (slot->operation == NULL && wanted_count > 0) {
            wanted_count--;
            begin(client, slot, choose_operation(client));
        }
        if (slot->operation != NULL && slot->ticket == 0)
            send_attempt(client, slot);
    }
    if (client->connection != NULL)
        connection_flush(client->connection);
    if (goes_on)
        timer_set(&client->turn, os.now_us + between(0, 2 * world->plan.think_us));
}

static struct client *create(struct world *world, bool native)
{
    struct client *client = hf_alloc(sizeof(*client));
    client->world = world;
    client->native = native;
    client->depth = between(1, DEPTH_LIMIT);
    client->patience_us = spread(250 * MS, 2500 * MS);
    client->group_time_ms = WALL_AT_START_US / MS;
    client->turn = (struct timer){.fire = take_turn, .context = client};
    client->impatience = (struct timer){.fire = hang_up, .context = client};
    for (size_t i = 0; i < DEPTH_LIMIT; i++)
        hf_random_bytes(client->slots[i].lane, sizeof(client->slots[i].lane));
    timer_set(&client->turn, os.now_us);
    return client;
}

void clients_start(struct world *world)
{
    for (size_t i = 0; i < world->plan.client_count; i++) {
        struct client *client = world->clients[i] = create(world, one_in(2));
        client->only_reads = i > 1 && one_in(3);
        snprintf(client->name, sizeof(client->name), "%s %c", client->native ? "native" : "resp",
                 (char)('1' + i));
    }
}

void clients_hurry(struct world *world)
{
    for (size_t i = 0; i < world->plan.client_count; i++)
        timer_set(&world->clients[i]->turn, os.now_us + between(0, world->plan.sync_us));
}

bool clients_are_idle(const struct world *world)
{
    for (size_t i = 0; i < world->plan.client_count; i++) {
        if (!is_idle(world->clients[i]))
            return false;
    }
    return true;
}

struct client *client_start_probe(struct member *member)
{
    struct client *client = create(member->world, true);
    client->home = member;
    snprintf(client->name, sizeof(client->name), "probe %c", member->machine.name[0]);
    return client;
}

bool client_has_succeeded(const struct client *client)
{
    return client->succeeded;
}
