#include "os/network.h"

#include <errno.h>

#include "base/memory.h"

#define RESEND_US (200 * MS) /* Linux's shortest timeout. */
#define PROBE_US SECONDS

enum packet_kind {
    PACKET_SYN,
    PACKET_SYN_ACK,
    PACKET_DATA,
    PACKET_FIN,
    PACKET_RESET
};

struct packet {
    enum packet_kind kind;
    size_t size;
    uint64_t due_us;
};

static struct network {
    struct weather weather;
    enum passage passages[HOST_COUNT][HOST_COUNT];
    struct host {
        bool attached;
        void (*accept)(void *context, struct socket *socket);
        void *context;
    } hosts[HOST_COUNT];
    struct hf_list open;
    struct hf_list held; /* Sockets whose next packet cannot get through. */
} network;

void network_init(struct weather weather)
{
    network = (struct network){.weather = weather, .hosts[OUTSIDE].attached = true};
    hf_list_init(&network.open);
    hf_list_init(&network.held);
}

void network_set_weather(struct weather weather)
{
    network.weather = weather;
}

static void notify(const struct socket *socket)
{
    if (!socket->closed && socket->on_ready != NULL)
        socket->on_ready(socket->owner);
}

static void post(struct socket *to, enum packet_kind kind, size_t size)
{
    const struct weather *weather = &network.weather;
    struct packet packet = {kind, size, os.now_us};
    packet.due_us += between(weather->latency_us / 2, weather->latency_us * 3 / 2);
    if (weather->late_one_in != 0 && one_in(weather->late_one_in)) {
        packet.due_us += spread(MS, RESEND_US);
        count(TALLY_PACKETS_LATE);
    }
    count(TALLY_PACKETS);
    if (hf_buffer_size(&to->packets) == 0)
        timer_set(&to->delivery, packet.due_us);
    hf_buffer_append(&to->packets, hf_slice_of(&packet, sizeof(packet)));
}

static void fail(struct socket *socket, int error)
{
    if (socket->error != 0)
        return;
    socket->error = error;
    notify(socket);
}

static void take_syn(struct socket *socket, bool refused)
{
    const struct host *host = &network.hosts[socket->host];
    if (refused || host->accept == NULL) {
        socket->closed = true;
        post(socket->peer, PACKET_RESET, 0);
        return;
    }
    socket->connected = true;
    hf_list_add(&network.open, &socket->link);
    post(socket->peer, PACKET_SYN_ACK, 0);
    host->accept(host->context, socket);
}

static void take(struct socket *socket, const struct packet *packet)
{
    bool refused = network.passages[socket->remote_host][socket->host] == PASSAGE_REFUSES;
    if (packet->kind == PACKET_RESET) {
        fail(socket, socket->connected ? ECONNRESET : ECONNREFUSED);
    } else if (packet->kind == PACKET_SYN) {
        take_syn(socket, refused);
    } else if (socket->closed || socket->error != 0 || refused) {
        post(socket->peer, PACKET_RESET, 0);
        fail(socket, ECONNRESET);
    } else {
        socket->connected = true;
        socket->arrived += packet->size;
        socket->at_end |= packet->kind == PACKET_FIN;
        notify(socket);
    }
}

static bool is_reachable(const struct socket *socket)
{
    return network.hosts[socket->host].attached && os.now_us >= socket->black_until_us &&
           network.passages[socket->remote_host][socket->host] != PASSAGE_DROPS;
}

static void deliver(void *context)
{
    struct socket *socket = context;
    while (hf_buffer_size(&socket->packets) > 0) {
        struct packet packet;
        peek(&socket->packets, &packet, sizeof(packet));
        if (packet.due_us > os.now_us) {
            timer_set(&socket->delivery, packet.due_us);
            return;
        }
        if (!is_reachable(socket)) {
            hf_list_add(&network.held, &socket->held);
            return;
        }
        hf_buffer_consume(&socket->packets, sizeof(packet));
        take(socket, &packet);
    }
}

static void resend_held(void *context)
{
    (void)context;
    HF_LIST_FOR_EACH (link, &network.held) {
        struct socket *socket = HF_CONTAINER_OF(link, struct socket, held);
        if (!is_reachable(socket))
            continue;
        hf_list_remove(link);
        timer_set(&socket->delivery, os.now_us + spread(100, RESEND_US));
    }
}

void network_set_passage(size_t from_host, size_t to_host, enum passage passage)
{
    network.passages[from_host][to_host] = passage;
    resend_held(NULL);
}

void network_mend(void)
{
    memset(network.passages, 0, sizeof(network.passages));
    resend_held(NULL);
}

const char *host_name(size_t host)
{
    static const char *const names[HOST_COUNT] = {"a", "b", "c", "d",       "e",
                                                  "f", "g", "h", "a client"};
    return names[host];
}

static void probe(void *context)
{
    struct socket *socket = context;
    if (socket->closed || socket->error != 0)
        return;
    if (is_reachable(socket) && is_reachable(socket->peer)) {
        socket->heard_us = os.now_us;
        if (socket->peer->vanished || socket->peer->error != 0)
            fail(socket, ECONNRESET);
    } else if (os.now_us - socket->heard_us >= socket->silence_limit_us) {
        fail(socket, ETIMEDOUT);
    }
    timer_set(&socket->probe, os.now_us + PROBE_US);
}

void socket_limit_silence(struct socket *socket, uint64_t limit_us)
{
    socket->silence_limit_us = limit_us;
    socket->heard_us = os.now_us;
    timer_set(&socket->probe, os.now_us + PROBE_US);
}

static struct socket *create(size_t host, size_t remote_host)
{
    struct socket *socket = hf_alloc(sizeof(*socket));
    socket->host = host;
    socket->remote_host = remote_host;
    socket->delivery = (struct timer){.fire = deliver, .context = socket};
    socket->probe = (struct timer){.fire = probe, .context = socket};
    hf_list_init(&socket->link);
    hf_list_init(&socket->held);
    return socket;
}

struct socket *socket_dial(size_t host, size_t remote_host, void (*on_ready)(void *owner),
                           void *owner)
{
    struct socket *socket = create(host, remote_host);
    socket->on_ready = on_ready;
    socket->owner = owner;
    socket->peer = create(remote_host, host);
    socket->peer->peer = socket;
    hf_list_add(&network.open, &socket->link);
    post(socket->peer, PACKET_SYN, 0);
    return socket;
}

void network_listen(size_t host, void (*accept)(void *context, struct socket *socket),
                    void *context)
{
    network.hosts[host].accept = accept;
    network.hosts[host].context = context;
}

size_t socket_send(struct socket *socket, struct hf_slice bytes)
{
    struct socket *peer = socket->peer;
    size_t window = peer->closed ? SIZE_MAX : network.weather.window;
    size_t size = hf_min(bytes.size, window - hf_min(window, hf_buffer_size(&peer->bytes)));
    socket->wants_room = size < bytes.size;
    if (size == 0)
        return 0;
    hf_buffer_append(&peer->bytes, hf_slice_of(bytes.data, size));
    size_t first_part = size > 1 && one_in(16) ? between(1, size - 1) : 0;
    if (first_part > 0)
        post(peer, PACKET_DATA, first_part);
    post(peer, PACKET_DATA, size - first_part);
    return size;
}

void socket_send_end(struct socket *socket)
{
    post(socket->peer, PACKET_FIN, 0);
}

struct hf_slice socket_input(const struct socket *socket)
{
    return hf_slice_of(hf_buffer_data(&socket->bytes), socket->arrived);
}

void socket_consume(struct socket *socket, size_t size)
{
    socket->arrived -= size;
    hf_buffer_consume(&socket->bytes, size);
    if (size > 0 && socket->peer->wants_room)
        notify(socket->peer);
}

/* Nobody will send again what it has sent and the network has lost. */
static void forget_lost(struct socket *socket)
{
    struct socket *peer = socket->peer;
    if (hf_list_is_empty(&peer->held))
        return;
    hf_list_remove(&peer->held);
    hf_buffer_clear(&peer->packets);
    hf_buffer_truncate(&peer->bytes, peer->arrived);
    peer->closed |= !peer->connected && hf_list_is_empty(&peer->link);
}

void socket_close(struct socket *socket)
{
    if (socket->closed)
        return;
    socket->closed = true;
    hf_list_remove(&socket->link);
    if (socket->vanished || socket->error != 0 || !socket->connected)
        forget_lost(socket);
    else
        post(socket->peer, socket->arrived > 0 ? PACKET_RESET : PACKET_FIN, 0);
}

static void reset(void *context)
{
    fail(context, ECONNRESET);
}

void socket_break(struct socket *socket)
{
    reset(socket);
    os_after(spread(10, RESEND_US), reset, socket->peer);
}

void socket_black_hole(struct socket *socket, uint64_t duration_us)
{
    socket->black_until_us = os.now_us + duration_us;
    os_after(duration_us, resend_held, NULL);
}

void network_attach(size_t host)
{
    network.hosts[host].attached = true;
    resend_held(NULL);
}

void network_detach(size_t host)
{
    network.hosts[host].attached = false;
    network_close_all(host);
}

void network_close_all(size_t host)
{
    network_listen(host, NULL, NULL);
    HF_LIST_FOR_EACH (link, &network.open) {
        struct socket *socket = HF_CONTAINER_OF(link, struct socket, link);
        if (socket->host != host)
            continue;
        socket->vanished = !network.hosts[host].attached;
        socket_close(socket);
    }
}

size_t network_socket_count(void)
{
    size_t socket_count = 0;
    HF_LIST_FOR_EACH (link, &network.open)
        socket_count++;
    return socket_count;
}

struct socket *network_socket_at(size_t place)
{
    struct hf_list *link = network.open.next;
    while (place-- > 0)
        link = link->next;
    return HF_CONTAINER_OF(link, struct socket, link);
}
