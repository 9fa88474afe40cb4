#include "bench/round_trip/bare.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "proto/client.pb-c.h"
#include "proto/frame.h"

enum {
    REPLY_LIMIT = 16 * 1024,
    TIMEOUT_MS = 5000 /* The library's default. */
};

enum hf_status hf_bare_exchange(struct hf_bare *bare, struct hf_slice request, struct hf_error *err)
{
    if (send(bare->fd, request.data, request.size, MSG_NOSIGNAL) != (ssize_t)request.size)
        return hf_fail_errno(err, HF_IO, "send on the bare socket");

    hf_buffer_clear(&bare->input);
    enum hf_status status = HF_NOT_FOUND;
    while (status == HF_NOT_FOUND) {
        ssize_t size = recv(bare->fd, hf_buffer_reserve(&bare->input, REPLY_LIMIT), REPLY_LIMIT, 0);
        if (size < 0)
            return hf_fail_errno(err, HF_IO, "receive on the bare socket");
        if (size == 0)
            return hf_fail(err, HF_IO, "the member closed the bare socket");
        hf_buffer_commit(&bare->input, size);
        struct hf_slice input = hf_buffer_view(&bare->input);
        status = hf_frame_take(&input, REPLY_LIMIT, &bare->reply);
    }
    return status == HF_OK ? HF_OK : hf_fail(err, status, "the bare socket's reply is too large");
}

enum hf_status hf_bare_open(struct hf_bare *bare, const struct hf_address *member,
                            struct hf_error *err)
{
    *bare = (struct hf_bare){.fd = -1};
    struct sockaddr_storage resolved;
    enum hf_status status = hf_address_resolve(member, &resolved, err);
    if (status != HF_OK)
        return status;

    int on = 1;
    struct timeval patience = {.tv_sec = TIMEOUT_MS / 1000};
    bare->fd = socket(resolved.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bare->fd < 0 || setsockopt(bare->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) != 0 ||
        setsockopt(bare->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) != 0 ||
        connect(bare->fd, (const struct sockaddr *)&resolved, sizeof(resolved)) != 0)
        return hf_fail_errno(err, HF_IO, "connect to %s", member->text);

    struct hf_buffer preamble = {0};
    hf_preamble_put(&preamble, HF_PROTOCOL_CLIENT, HF_CLIENT_PROTOCOL_VERSION);
    status = hf_bare_exchange(bare, hf_buffer_view(&preamble), err);
    hf_buffer_free(&preamble);
    return status;
}

void hf_bare_close(struct hf_bare *bare)
{
    if (bare->fd >= 0)
        close(bare->fd);
    hf_buffer_free(&bare->input);
}

void hf_bare_pack(struct hf_buffer *request, const struct hf_slice *words, size_t word_count)
{
    HF_ASSERT(word_count <= HF_BARE_WORD_LIMIT);
    ProtobufCBinaryData fields[HF_BARE_WORD_LIMIT];
    for (size_t at = 0; at < word_count; at++)
        fields[at] = hf_field_of(words[at]);
    Hf__Command command = HF__COMMAND__INIT;
    command.n_words = word_count;
    command.words = fields;

    Hf__Request message = HF__REQUEST__INIT;
    message.id = 1;
    message.timeout_ms = TIMEOUT_MS;
    message.body_case = HF__REQUEST__BODY_COMMAND;
    message.command = &command;
    hf_frame_put(request, &message.base);
}

static enum hf_status find_value(const Hf__Response *response, struct hf_slice value,
                                 struct hf_error *err)
{
    if (response == NULL)
        return hf_fail(err, HF_CORRUPT, "the bare socket's reply is malformed");
    if (response->code != HF__CODE__CODE_OK)
        return hf_fail(err, HF_IO, "the bare socket's request failed: %s", response->message);
    for (size_t at = 0; at < response->n_values; at++) {
        const Hf__Value *each = response->values[at];
        if (each->kind_case == HF__VALUE__KIND_BULK &&
            hf_slice_equal(hf_slice_of_field(each->bulk), value))
            return HF_OK;
    }
    return hf_fail(err, HF_CORRUPT, "the bare socket's reply lacks the value");
}

enum hf_status hf_bare_check(const struct hf_bare *bare, struct hf_slice value,
                             struct hf_error *err)
{
    struct hf_arena arena = {0};
    enum hf_status status =
        find_value(hf_message_unpack(&hf__response__descriptor, bare->reply, &arena), value, err);
    hf_arena_free(&arena);
    return status;
}
