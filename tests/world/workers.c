#include "workers.h"

#include "base/memory.h"
#include "members.h"
#include "orders.h"

enum {
    WORKER_COUNT = 3,
    DEPTH_LIMIT = 3
};

/* A put has an order, an acknowledgement a delivery, and a take neither. */
struct request {
    struct order *order;
    const struct delivery *delivery;
};

/* It sends a few requests at once, and then waits for all their replies. */
struct worker {
    struct world *world;
    struct orders *orders;
    char name[16];
    struct connection *connection;
    struct request requests[DEPTH_LIMIT];
    size_t sent_count;
    size_t answered_count;
    uint64_t began_us;
    const struct delivery *in_hand;
    struct timer turn;
    struct timer impatience;
};

struct workers {
    struct orders orders;
    struct worker at[WORKER_COUNT];
};

static void rest(struct worker *worker)
{
    const struct world *world = worker->world;
    worker->sent_count = worker->answered_count = 0;
    timer_cancel(&worker->impatience);
    timer_set(&worker->turn, os.now_us + between(0, world->calm ? 5 * MS : world->plan.think_us));
}

static void hang_up(void *context)
{
    struct worker *worker = context;
    TRACE(worker->name, "is disconnected");
    connection_close(worker->connection);
    worker->connection = NULL;
    rest(worker);
}

static bool is_excusable(const struct request *request, enum hf_status status)
{
    return status == HF_UNAVAILABLE || status == HF_REFUSED || status == HF_OUTCOME_UNKNOWN ||
           (status == HF_FULL && request->order != NULL) ||
           (status == HF_CONFLICT && request->delivery != NULL);
}

static void on_reply(void *owner, const struct reply *reply)
{
    struct worker *worker = owner;
    const struct request *request = &worker->requests[worker->answered_count++];
    struct hf_slice text = reply->status != HF_OK ? reply->message : reply->strings[0];
    TRACE(worker->name, "<- %.*s", (int)hf_min(text.size, 64), text.size > 0 ? text.data : "");
    if (reply->status != HF_OK && !is_excusable(request, reply->status))
        os_fail("%s got the error %.*s", worker->name, (int)text.size, text.data);
    if (reply->status == HF_CONFLICT)
        count(TALLY_STALE_RECEIPTS);

    if (request->order != NULL)
        orders_on_put(worker->orders, request->order, reply);
    else if (reply->status == HF_OK && request->delivery != NULL)
        orders_on_ack(worker->orders, worker->began_us, request->delivery);
    else if (reply->status == HF_OK && reply->string_count > 0)
        worker->in_hand = orders_on_delivery(worker->orders, worker->began_us, reply);

    if (worker->answered_count < worker->sent_count)
        return;
    if (reply->status == HF_UNAVAILABLE || one_in(10))
        hang_up(worker);
    else
        rest(worker);
}

static struct request choose_request(struct worker *worker, struct hf_buffer *text)
{
    struct orders *orders = worker->orders;
    struct request request = {0};
    if (worker->in_hand != NULL && !one_in(4)) {
        request.delivery = worker->in_hand;
        worker->in_hand = NULL;
        hf_buffer_printf(text, "QUEUE.ACK orders %s", request.delivery->receipt);
    } else if (!worker->world->calm && orders->count < ORDER_LIMIT && one_in(3)) {
        request.order = &orders->at[orders->count];
        request.order->put_began_us = os.now_us;
        hf_buffer_printf(text, "QUEUE.PUT orders %zu", orders->count++);
    } else {
        const char *name = one_in(6) ? "orders:dead" : "orders";
        hf_buffer_printf(text, "QUEUE.TAKE %s LEASE 200%s", name, one_in(3) ? " WAIT 100" : "");
    }
    return request;
}

static void send_request(struct worker *worker)
{
    struct hf_buffer text = {0};
    worker->requests[worker->sent_count++] = choose_request(worker, &text);
    TRACE(worker->name, "-> %.*s", (int)hf_buffer_size(&text), hf_buffer_data(&text));
    ProtobufCBinaryData words[WORD_LIMIT];
    Hf__Command command = HF__COMMAND__INIT;
    command.words = words;
    command.n_words = split_words(hf_buffer_view(&text), words);
    connection_put_command(worker->connection, &command);
    hf_buffer_free(&text);
}

static void take_turn(void *context)
{
    static const struct connection_events events = {on_reply, hang_up};
    struct worker *worker = context;
    if (worker->world->calm && !orders_are_outstanding(worker->orders))
        return;
    if (worker->connection == NULL) {
        struct member *member = any_member(worker->world);
        TRACE(worker->name, "dials %s", member->machine.name);
        worker->connection = connection_open(member, one_in(2), &events, worker);
    }
    worker->began_us = os.now_us;
    for (size_t left = between(1, DEPTH_LIMIT); left > 0; left--)
        send_request(worker);
    connection_flush(worker->connection);
    timer_set(&worker->impatience, os.now_us + spread(400 * MS, 1500 * MS));
}

void workers_start(struct world *world)
{
    struct workers *workers = world->workers = hf_alloc(sizeof(*workers));
    workers->orders.world = world;
    for (size_t i = 0; i < WORKER_COUNT; i++) {
        struct worker *worker = &workers->at[i];
        worker->world = world;
        worker->orders = &workers->orders;
        worker->turn = (struct timer){.fire = take_turn, .context = worker};
        worker->impatience = (struct timer){.fire = hang_up, .context = worker};
        snprintf(worker->name, sizeof(worker->name), "worker %c", (char)('1' + i));
        timer_set(&worker->turn, os.now_us);
    }
}

bool workers_are_done(const struct world *world)
{
    const struct workers *workers = world->workers;
    for (size_t i = 0; workers != NULL && i < WORKER_COUNT; i++) {
        if (workers->at[i].sent_count > 0)
            return false;
    }
    return workers == NULL || !orders_are_outstanding(&workers->orders);
}
