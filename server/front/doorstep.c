#include "server/front/doorstep.h"

#include <stdlib.h>

#include "base/address.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/plural.h"
#include "proto/client.pb-c.h"
#include "proto/frame.h"
#include "proto/peer.pb-c.h"

#define SLICE_US UINT64_C(2000)
#define PATIENCE_US UINT64_C(5000000)
#define LOG_PAUSE_US UINT64_C(10000000)
#define ONLY_TLS "this port speaks only TLS: "

enum {
    VISITOR_LIMIT = 4096
};

struct visitor {
    struct hf_doorstep *doorstep;
    struct hf_list place;
    struct hf_list turn;
    struct hf_socket *socket;     /* Plain: it carries the handshake's bytes. */
    struct hf_tls_stream *stream; /* From its first bytes on. */
    uint64_t until_us;
};

static void forget(struct visitor *visitor)
{
    visitor->doorstep->visitor_count--;
    hf_list_remove(&visitor->place);
    hf_list_remove(&visitor->turn);
    free(visitor);
}

static void drop(struct visitor *visitor)
{
    hf_socket_close(visitor->socket);
    hf_tls_stream_free(visitor->stream);
    forget(visitor);
}

static struct visitor *oldest(const struct hf_doorstep *doorstep)
{
    return HF_CONTAINER_OF(doorstep->visitors.next, struct visitor, place);
}

/* One that sends much is not read again until its turn. */
static void on_input(void *owner)
{
    struct visitor *visitor = owner;
    if (hf_buffer_size(&visitor->socket->input) >= HF_TLS_RECORD_LIMIT)
        hf_socket_set_reading(visitor->socket, false);
    hf_list_add(&visitor->doorstep->ready, &visitor->turn);
}

/* Its last words may have come with the end of its handshake. If so, the port hears the end. */
static void on_end(void *owner, int cause)
{
    struct visitor *visitor = owner;
    if (cause != UV_EOF || visitor->stream == NULL || hf_list_is_empty(&visitor->turn))
        drop(visitor);
}

static const struct hf_socket_events visitor_events = {.on_input = on_input, .on_end = on_end};

void hf_doorstep_init(struct hf_doorstep *doorstep)
{
    hf_list_init(&doorstep->visitors);
    hf_list_init(&doorstep->ready);
}

void hf_doorstep_close(struct hf_doorstep *doorstep)
{
    HF_LIST_FOR_EACH (link, &doorstep->visitors)
        drop(HF_CONTAINER_OF(link, struct visitor, place));
}

void hf_doorstep_accept(struct hf_doorstep *doorstep, uv_stream_t *listener, size_t limit)
{
    struct visitor *visitor = hf_alloc(sizeof(*visitor));
    visitor->socket = hf_socket_accept(listener, &visitor_events, visitor);
    if (visitor->socket == NULL) {
        free(visitor);
        return;
    }
    if (doorstep->visitor_count >= hf_min(limit, VISITOR_LIMIT))
        drop(oldest(doorstep));
    visitor->doorstep = doorstep;
    visitor->until_us = hf_clock_us() + PATIENCE_US;
    hf_list_init(&visitor->place);
    hf_list_init(&visitor->turn);
    hf_list_add(&doorstep->visitors, &visitor->place);
    doorstep->visitor_count++;
}

/* It keeps its place until it hangs up, so that it can read why. */
static void turn_away(struct visitor *visitor, const char *cause)
{
    struct hf_doorstep *doorstep = visitor->doorstep;
    uint64_t now_us = hf_clock_us();
    if (now_us < doorstep->quiet_until_us) {
        doorstep->unlogged_count++;
    } else {
        struct hf_socket_ends ends;
        hf_socket_name_ends(visitor->socket, &ends);
        if (doorstep->unlogged_count > 0)
            hf_log_warning(
                "refused %s for their TLS, or their lack of it",
                hf_plural(doorstep->unlogged_count, "more connection", "more connections").text);
        hf_log_warning("refused a connection from %s: %s", ends.remote, cause);
        doorstep->quiet_until_us = now_us + LOG_PAUSE_US;
        doorstep->unlogged_count = 0;
    }
    hf_socket_finish(visitor->socket);
}

/* In the protocol that it speaks. Returns false if that is not known yet. */
static bool put_hint(struct hf_slice input, struct hf_buffer *out)
{
    enum hf_protocol protocol = HF_PROTOCOL_CLIENT;
    uint32_t version;
    if (input.data[0] != HF_PREAMBLE_FIRST_BYTE) {
        hf_buffer_append(out, HF_LITERAL("-ERR " ONLY_TLS "use rediss://, or --tls\r\n"));
    } else if (input.size < HF_PREAMBLE_SIZE) {
        return false;
    } else if (hf_preamble_read(input.data, &protocol, &version) && protocol == HF_PROTOCOL_PEER) {
        Hf__Challenge challenge = HF__CHALLENGE__INIT;
        challenge.refusal = ONLY_TLS "give every member a --tls-cert-file, or none";
        hf_frame_put(out, &challenge.base);
    } else {
        Hf__Greeting greeting = HF__GREETING__INIT;
        greeting.code = HF__CODE__CODE_DENIED;
        greeting.message = ONLY_TLS "use holdfasts://, or --tls-ca-file";
        greeting.version = HF_CLIENT_PROTOCOL_VERSION;
        hf_frame_put(out, &greeting.base);
    }
    return true;
}

static void move_bytes(struct hf_buffer *from, struct hf_buffer *to)
{
    hf_buffer_append(to, hf_buffer_view(from));
    hf_buffer_free(from);
}

static void take_turn(struct visitor *visitor)
{
    struct hf_doorstep *doorstep = visitor->doorstep;
    struct hf_socket *socket = visitor->socket;
    struct hf_slice input = hf_buffer_view(&socket->input);
    HF_ASSERT(input.data != NULL);
    if (visitor->stream == NULL && !hf_tls_begins_with(input.data[0])) {
        if (put_hint(input, &socket->output))
            turn_away(visitor, "it does not speak TLS");
        return;
    }
    if (visitor->stream == NULL)
        visitor->stream = hf_tls_stream_accept(doorstep->tls);

    struct hf_tls_stream *stream = visitor->stream;
    struct hf_error err;
    move_bytes(&socket->input, &stream->inbound);
    enum hf_status status = hf_tls_shake_hands(stream, &err);
    move_bytes(&stream->outbound, &socket->output);
    hf_socket_flush(socket);
    hf_socket_set_reading(socket, true);
    if (stream->is_established) {
        forget(visitor);
        doorstep->admit(doorstep, socket, stream);
    } else if (status != HF_OK) {
        turn_away(visitor, err.message);
    }
}

bool hf_doorstep_serve(struct hf_doorstep *doorstep)
{
    if (doorstep->visitor_count == 0)
        return false;
    uint64_t began_us = hf_clock_us();
    HF_LIST_FOR_EACH (link, &doorstep->visitors) {
        struct visitor *visitor = HF_CONTAINER_OF(link, struct visitor, place);
        if (visitor->until_us > began_us)
            break;
        drop(visitor);
    }
    for (struct hf_list *link = doorstep->ready.previous, *older;
         link != &doorstep->ready && hf_clock_us() - began_us < SLICE_US; link = older) {
        older = link->previous;
        hf_list_remove(link);
        take_turn(HF_CONTAINER_OF(link, struct visitor, turn));
    }
    return !hf_list_is_empty(&doorstep->ready);
}
