/* TCP between the machines, and from clients outside them.
 *
 * A connection delivers its bytes in order or not at all, so packets overtake only those of other
 * connections. What a partition or a black hole holds up is sent again when it ends, even if its
 * sender has closed the connection by then. */
#pragma once

#include "os/machine.h"

enum {
    OUTSIDE = MACHINE_LIMIT, /* The clients' host. */
    HOST_COUNT
};

/* One end of a connection. It lasts until the run ends. */
struct socket {
    /* Called when there is something to read, room to write, or a change of state. */
    void (*on_ready)(void *owner);
    void *owner;
    bool connected;
    bool at_end; /* Nothing follows what has arrived. */
    int error;   /* An errno, once the connection has failed. */
    size_t host;
    size_t remote_host;

    /* Private. */
    struct socket *peer;
    struct hf_list link; /* Among the open ones. */
    bool closed;
    bool vanished; /* In a power cut. */
    bool wants_room;
    struct hf_buffer bytes; /* Those that have arrived, and then those on their way. */
    size_t arrived;
    struct hf_buffer packets; /* On their way here. */
    struct timer delivery;
    struct hf_list held;
    uint64_t black_until_us;
    struct timer probe;
    uint64_t silence_limit_us;
    uint64_t heard_us;
};

enum passage {
    PASSAGE_OPEN,
    PASSAGE_DROPS,
    PASSAGE_REFUSES
};

struct weather {
    uint64_t latency_us;
    uint64_t late_one_in; /* Packets. 0 for none. */
    size_t window;        /* The most that may be sent and not yet read. */
};

void network_init(struct weather weather);
void network_set_weather(struct weather weather);
void network_set_passage(size_t from_host, size_t to_host, enum passage passage);
void network_mend(void); /* Opens every passage. */
const char *host_name(size_t host);

/* The open sockets, of hosts and of clients. */
size_t network_socket_count(void);
struct socket *network_socket_at(size_t place);

/* Resets the connection; each end learns of that by itself. */
void socket_break(struct socket *socket);

/* Lets nothing reach it for a while. */
void socket_black_hole(struct socket *socket, uint64_t duration_us);

/* A host's power goes on and off, and its process ends. */
void network_attach(size_t host);
void network_detach(size_t host);
void network_close_all(size_t host);

/* NULL for `accept` stops listening. */
void network_listen(size_t host, void (*accept)(void *context, struct socket *socket),
                    void *context);
struct socket *socket_dial(size_t host, size_t remote_host, void (*on_ready)(void *owner),
                           void *owner);

/* Returns how much there was room for. */
size_t socket_send(struct socket *socket, struct hf_slice bytes);
void socket_send_end(struct socket *socket);

/* What has arrived, borrowed until anything is next sent. */
struct hf_slice socket_input(const struct socket *socket);
void socket_consume(struct socket *socket, size_t size);

void socket_limit_silence(struct socket *socket, uint64_t limit_us); /* TCP_USER_TIMEOUT. */
void socket_close(struct socket *socket);
