#include "replication/links/links.h"

#include <stdlib.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "replication/links/envelope.h"
#include "replication/links/state.h"

#define COMPLAINT_MEMORY_US UINT64_C(600000000)

enum {
    SILENCE_LIMIT_SECONDS = 2,
    LINKS_PER_PEER = HF_LANE_COUNT * HF_DIRECTION_COUNT
};

/* Numbers every link of every peer, from 0 to link_count(). */
static struct hf_link *link_at(const struct hf_links *links, size_t number)
{
    const struct hf_remote *remote = &links->remotes[number / LINKS_PER_PEER];
    number %= LINKS_PER_PEER;
    return (struct hf_link *)&remote
        ->links[number / HF_DIRECTION_COUNT][number % HF_DIRECTION_COUNT];
}

static size_t link_count(const struct hf_links *links)
{
    return links->remote_count * LINKS_PER_PEER;
}

struct hf_links *hf_links_create(uv_loop_t *loop, const struct hf_credentials *credentials,
                                 const struct hf_group *group, struct hf_link_handlers handlers)
{
    struct hf_links *links = hf_alloc(sizeof(*links));
    links->loop = loop;
    links->credentials = credentials;
    links->handlers = handlers;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        if (seat->tenure != HF_TENURE_LEAVING && !hf_id_equal(&seat->member, &credentials->id))
            hf_links_set_peer(links, &seat->member, &seat->address);
    }
    return links;
}

void hf_links_stop(struct hf_links *links)
{
    for (size_t i = 0; i < link_count(links); i++) {
        struct hf_link *link = link_at(links, i);
        hf_socket_close(link->socket);
        link->socket = NULL;
        link->up = false;
    }
    for (size_t i = 0; i < links->remote_count; i++) {
        hf_lookup_end(links->remotes[i].lookup);
        links->remotes[i].lookup = NULL;
    }
    hf_callers_poll(links, UINT64_MAX);
}

void hf_links_free(struct hf_links *links)
{
    if (links == NULL)
        return;
    hf_arena_free(&links->arena);
    free(links);
}

void hf_links_complain(struct hf_links *links, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);

    uint64_t now_us = hf_clock_us();
    if (now_us - links->complaints_since_us > COMPLAINT_MEMORY_US) {
        links->complaints_since_us = now_us;
        links->complaint_count = 0;
    }
    uint64_t hash = XXH3_64bits(text, strlen(text));
    for (size_t i = 0; i < links->complaint_count; i++) {
        if (links->complaints[i] == hash)
            return;
    }
    if (links->complaint_count < HF_COMPLAINT_LIMIT) {
        links->complaints[links->complaint_count++] = hash;
        hf_log_warning("%s", text);
    }
}

bool hf_link_is_young(const struct hf_link *link)
{
    return hf_clock_us() - link->established_us < HF_HANDSHAKE_US;
}

static void take_down(struct hf_link *link)
{
    if (!link->up)
        return;
    hf_socket_close(link->socket);
    link->socket = NULL;
    link->up = link->postponed = false;
    hf_dial_again(link);
    link->links->handlers.on_change(link->links->handlers.context, link);
}

/* Only the control lane has a limit on silence, since a full secondary may rightly leave the others
 * unread. It speaks for them. */
void hf_link_drop(struct hf_link *link)
{
    bool speaks_for_all =
        link->up && link->name.lane == HF_LANE_CONTROL && link->name.direction == HF_DIALLED;
    take_down(link);
    for (enum hf_lane lane = 0; speaks_for_all && lane < HF_LANE_COUNT; lane++)
        take_down(hf_links_get(link->links, link->name.peer, lane, HF_DIALLED));
}

void hf_links_review_secrets(struct hf_links *links)
{
    struct hf_secrets secrets = hf_credentials_secrets(links->credentials);
    for (size_t i = 0; i < link_count(links); i++) {
        struct hf_link *link = link_at(links, i);
        if (link->socket == NULL || hf_secrets_have_mark(secrets, link->handshake.secret_mark))
            continue;
        if (link->up)
            hf_link_drop(link);
        else
            link->due_us = 0; /* The next poll gives up the dial. */
    }
}

static void hang_up(struct hf_remote *remote)
{
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++) {
        for (enum hf_direction direction = 0; direction < HF_DIRECTION_COUNT; direction++) {
            struct hf_link *link = &remote->links[lane][direction];
            take_down(link);
            hf_socket_close(link->socket); /* A dial may be under way. */
            *link = (struct hf_link){.links = link->links, .name = link->name};
        }
    }
    hf_lookup_end(remote->lookup);
    remote->lookup = NULL;
}

static size_t add_remote(struct hf_links *links, const struct hf_id *id)
{
    size_t peer = 0;
    while (peer < links->remote_count && links->remotes[peer].id.text[0] != '\0')
        peer++;
    HF_ASSERT(peer < HF_PEER_LIMIT);
    links->remote_count = hf_max(links->remote_count, peer + 1);
    struct hf_remote *remote = &links->remotes[peer];
    *remote = (struct hf_remote){.id = *id};
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT; lane++) {
        for (enum hf_direction direction = 0; direction < HF_DIRECTION_COUNT; direction++)
            remote->links[lane][direction] =
                (struct hf_link){.links = links, .name = {&remote->id, peer, lane, direction}};
    }
    return peer;
}

size_t hf_links_set_peer(struct hf_links *links, const struct hf_id *id,
                         const struct hf_address *address)
{
    size_t peer;
    if (!hf_links_find(links, id, &peer))
        peer = add_remote(links, id);
    struct hf_remote *remote = &links->remotes[peer];
    if (!hf_address_equal(&remote->address, address)) {
        hang_up(remote);
        remote->address = remote->told = *address;
        hf_dial_prepare(remote);
    }
    return peer;
}

void hf_links_remove_peer(struct hf_links *links, size_t peer)
{
    HF_ASSERT(peer < links->remote_count);
    hang_up(&links->remotes[peer]);
    links->remotes[peer].id = (struct hf_id){0};
}

static enum hf_verdict offer_next(struct hf_link *link, struct hf_slice *input, bool *starved)
{
    struct hf_links *links = link->links;
    struct hf_slice frame;
    enum hf_status status = hf_frame_take(input, HF_PEER_FRAME_LIMIT, &frame);
    *starved = status == HF_NOT_FOUND;
    if (status != HF_OK)
        return *starved ? HF_VERDICT_LATER : HF_VERDICT_MALFORMED;

    hf_arena_reset(&links->arena);
    struct hf_slice attachment;
    const Hf__Envelope *envelope = hf_envelope_open(frame, &links->arena, &attachment);
    if (envelope == NULL)
        return HF_VERDICT_MALFORMED;
    return links->handlers.on_message(links->handlers.context, link, envelope, attachment);
}

static void on_input(void *owner)
{
    struct hf_link *link = owner;
    struct hf_socket *socket = link->socket;
    enum hf_verdict verdict = HF_VERDICT_TAKEN;
    bool starved = false;
    while (verdict == HF_VERDICT_TAKEN && link->socket == socket) {
        struct hf_slice rest = hf_buffer_view(&socket->input);
        verdict = offer_next(link, &rest, &starved);
        if (verdict == HF_VERDICT_TAKEN)
            hf_buffer_consume(&socket->input, hf_buffer_size(&socket->input) - rest.size);
    }
    if (verdict == HF_VERDICT_MALFORMED) {
        hf_links_complain(link->links, "member %s sent a malformed frame, so its link was closed",
                          link->name.id->text);
        hf_link_drop(link);
    } else if (link->socket == socket) {
        link->postponed = !starved;
        hf_socket_set_reading(socket, starved);
    }
}

static void on_end(void *owner, int cause)
{
    (void)cause;
    hf_link_drop(owner);
}

static const struct hf_socket_events link_events = {.on_input = on_input, .on_end = on_end};

void hf_link_establish(struct hf_link *link, struct hf_socket *socket)
{
    link->socket = socket;
    link->up = true;
    link->established_us = hf_clock_us();
    socket->events = &link_events;
    socket->owner = link;
    if (link->name.lane == HF_LANE_CONTROL)
        hf_socket_limit_silence(socket, SILENCE_LIMIT_SECONDS);
    link->links->handlers.on_change(link->links->handlers.context, link);
    on_input(link);
}

void hf_links_poll(struct hf_links *links, uint64_t now_us)
{
    hf_callers_poll(links, now_us);
    for (size_t i = 0; i < link_count(links); i++) {
        struct hf_link *link = link_at(links, i);
        if (link->postponed)
            on_input(link);
        else if (link->name.direction == HF_DIALLED)
            hf_dial_poll(link, now_us);
    }
}

uint64_t hf_links_next_poll_us(const struct hf_links *links)
{
    uint64_t due_us = UINT64_MAX;
    for (size_t i = 0; i < link_count(links); i++) {
        const struct hf_link *link = link_at(links, i);
        if (link->name.direction == HF_DIALLED)
            due_us = hf_min(due_us, hf_dial_due_us(link));
    }
    return due_us;
}

void hf_link_flush(struct hf_link *link)
{
    if (link->up && hf_buffer_size(&link->socket->output) > 0)
        hf_socket_flush(link->socket);
}

void hf_links_flush(struct hf_links *links)
{
    for (size_t i = 0; i < link_count(links); i++)
        hf_link_flush(link_at(links, i));
}

size_t hf_links_peer_count(const struct hf_links *links)
{
    return links->remote_count;
}

bool hf_links_find(const struct hf_links *links, const struct hf_id *id, size_t *peer)
{
    for (*peer = 0; *peer < links->remote_count; (*peer)++) {
        if (hf_id_equal(&links->remotes[*peer].id, id))
            return id->text[0] != '\0';
    }
    return false;
}

bool hf_links_reach(const struct hf_links *links, const struct hf_id *id)
{
    size_t peer;
    return hf_links_find(links, id, &peer) &&
           links->remotes[peer].links[HF_LANE_CONTROL][HF_DIALLED].up;
}

const struct hf_address *hf_links_address(const struct hf_links *links, size_t peer)
{
    return &links->remotes[peer].told;
}

struct hf_link *hf_links_get(struct hf_links *links, size_t peer, enum hf_lane lane,
                             enum hf_direction direction)
{
    HF_ASSERT(peer < links->remote_count);
    return &links->remotes[peer].links[lane][direction];
}

const struct hf_link_name *hf_link_name(const struct hf_link *link)
{
    return &link->name;
}

bool hf_link_is_up(const struct hf_link *link)
{
    return link->up;
}

size_t hf_link_backlog(const struct hf_link *link)
{
    return link->up ? hf_socket_backlog(link->socket) : 0;
}

void hf_link_send(struct hf_link *link, const Hf__Envelope *envelope, struct hf_slice attachment)
{
    if (link->up)
        hf_envelope_put(&link->socket->output, envelope, attachment);
}
