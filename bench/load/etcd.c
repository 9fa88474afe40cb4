#include "bench/load/etcd.h"

#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"

enum {
    PREFIX_SIZE = 5, /* Of a gRPC message: 0 for no compression, and a big-endian size. */
    RESPONSE_LIMIT = 2 * HF_LOAD_VALUE_LIMIT,
    /* The fields that are used of etcd's rpc.proto and kv.proto. */
    REQUEST_KEY = 1,
    PUT_REQUEST_VALUE = 2,
    RANGE_RESPONSE_KVS = 2,
    KEY_VALUE_VALUE = 5,
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

struct call {
    bool is_put;
    bool is_over;
    bool succeeded;
    struct hf_buffer request;
    struct hf_buffer response;
    struct hf_error failure;
};

struct etcd {
    struct hf_load_channel channel;
    const struct hf_load_plan *plan;
    int fd;
    struct hf_buffer input;
    struct hf_buffer output;
    nghttp2_session *session;
    uint64_t begun;
    uint64_t taken;
    struct call calls[HF_LOAD_PIPELINE_LIMIT]; /* A ring. */
};

/* ---- Protocol buffers ---- */

static void put_field(struct hf_buffer *out, unsigned field, struct hf_slice bytes)
{
    hf_put_u8(out, (uint8_t)(field << 3 | WIRE_BYTES));
    size_t size = bytes.size;
    for (; size >= 0x80; size >>= 7)
        hf_put_u8(out, (uint8_t)(size | 0x80));
    hf_put_u8(out, (uint8_t)size);
    hf_buffer_append(out, bytes);
}

static uint64_t take_varint(struct hf_reader *reader)
{
    uint64_t number = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = hf_take_u8(reader);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    return number;
}

/* Empty if it is absent. etcd's messages have only varints and bytes. */
static struct hf_slice find_field(struct hf_slice message, unsigned field)
{
    for (struct hf_reader reader = {.rest = message}; reader.rest.size > 0;) {
        uint64_t key = take_varint(&reader);
        uint64_t number = take_varint(&reader);
        if ((key & 7) == WIRE_VARINT)
            continue;
        struct hf_slice bytes = hf_take(&reader, number);
        if (key == (field << 3 | WIRE_BYTES))
            return bytes;
    }
    return (struct hf_slice){0};
}

/* ---- nghttp2's callbacks ---- */

static ssize_t on_room(nghttp2_session *session, int32_t stream, uint8_t *room, size_t size,
                       uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)stream, (void)context;
    struct hf_buffer *request = source->ptr;
    size = hf_min(size, hf_buffer_size(request));
    memcpy(room, hf_buffer_data(request), size);
    hf_buffer_consume(request, size);
    if (hf_buffer_size(request) == 0)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)size;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session;
    struct etcd *etcd = context;
    etcd->channel.is_ready |= frame->hd.type == NGHTTP2_SETTINGS;
    return 0;
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
                     void *context)
{
    (void)flags, (void)context;
    struct call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    if (call == NULL)
        return 0;
    if (hf_slice_equal(hf_slice_of(name, name_size), HF_LITERAL("grpc-status")))
        call->succeeded = hf_slice_equal(hf_slice_of(value, value_size), HF_LITERAL("0"));
    if (hf_slice_equal(hf_slice_of(name, name_size), HF_LITERAL("grpc-message")) && value_size > 0)
        hf_error_set(&call->failure, "%.*s", (int)value_size, (const char *)value);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data,
                   size_t size, void *context)
{
    (void)flags, (void)context;
    struct call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call == NULL || hf_buffer_size(&call->response) + size > RESPONSE_LIMIT)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    hf_buffer_append(&call->response, hf_slice_of(data, size));
    return 0;
}

static int on_close(nghttp2_session *session, int32_t stream, uint32_t code, void *context)
{
    (void)code, (void)context;
    struct call *call = nghttp2_session_get_stream_user_data(session, stream);
    if (call != NULL)
        call->is_over = true;
    return 0;
}

/* ---- The protocol ---- */

/* These calls of nghttp2 fail only for want of memory. */
static struct hf_load_channel *open_etcd(const struct hf_load_plan *plan, int fd)
{
    struct etcd *etcd = hf_alloc(sizeof(*etcd));
    etcd->channel = (struct hf_load_channel){.input = &etcd->input, .output = &etcd->output};
    etcd->plan = plan;
    etcd->fd = fd;

    nghttp2_session_callbacks *callbacks;
    int failure = nghttp2_session_callbacks_new(&callbacks);
    HF_ASSERT(failure == 0);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    failure = nghttp2_session_client_new(&etcd->session, callbacks, etcd);
    HF_ASSERT(failure == 0);
    nghttp2_session_callbacks_del(callbacks);

    /* So that etcd never waits for us to make room. */
    nghttp2_settings_entry window = {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, RESPONSE_LIMIT};
    failure = nghttp2_submit_settings(etcd->session, 0, &window, 1) ||
              nghttp2_session_set_local_window_size(etcd->session, 0, 0, NGHTTP2_MAX_WINDOW_SIZE);
    HF_ASSERT(failure == 0);
    return &etcd->channel;
}

static void close_etcd(struct hf_load_channel *channel)
{
    struct etcd *etcd = (struct etcd *)channel;
    nghttp2_session_del(etcd->session);
    close(etcd->fd);
    for (size_t at = 0; at < HF_COUNT_OF(etcd->calls); at++) {
        hf_buffer_free(&etcd->calls[at].request);
        hf_buffer_free(&etcd->calls[at].response);
    }
    hf_buffer_free(&etcd->input);
    hf_buffer_free(&etcd->output);
    free(etcd);
}

static nghttp2_nv header(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value),
                        NGHTTP2_NV_FLAG_NO_COPY_NAME | NGHTTP2_NV_FLAG_NO_COPY_VALUE};
}

static void put_etcd(struct hf_load_channel *channel, const struct hf_load_command *command)
{
    struct etcd *etcd = (struct etcd *)channel;
    HF_ASSERT(etcd->begun - etcd->taken < HF_COUNT_OF(etcd->calls));
    struct call *call = &etcd->calls[etcd->begun++ % HF_COUNT_OF(etcd->calls)];
    call->is_put = command->writes;
    call->succeeded = false;
    call->failure.message[0] = '\0';
    hf_buffer_clear(&call->request);
    hf_buffer_clear(&call->response);

    memset(hf_buffer_extend(&call->request, PREFIX_SIZE), 0, PREFIX_SIZE);
    put_field(&call->request, REQUEST_KEY, command->words[1]);
    if (call->is_put)
        put_field(&call->request, PUT_REQUEST_VALUE, command->words[2]);
    uint32_t size = htobe32((uint32_t)(hf_buffer_size(&call->request) - PREFIX_SIZE));
    memcpy(hf_buffer_data(&call->request) + 1, &size, sizeof(size));

    const nghttp2_nv headers[] = {
        header(":method", "POST"),
        header(":scheme", "http"),
        header(":path", call->is_put ? "/etcdserverpb.KV/Put" : "/etcdserverpb.KV/Range"),
        header(":authority", etcd->plan->server.text),
        header("content-type", "application/grpc"),
        header("te", "trailers"),
    };
    nghttp2_data_provider body = {.source.ptr = &call->request, .read_callback = on_room};
    call->is_over =
        nghttp2_submit_request(etcd->session, NULL, headers, HF_COUNT_OF(headers), &body, call) < 0;
}

static enum hf_status flush_etcd(struct hf_load_channel *channel, struct hf_error *err)
{
    struct etcd *etcd = (struct etcd *)channel;
    const uint8_t *bytes;
    ssize_t size;
    while ((size = nghttp2_session_mem_send(etcd->session, &bytes)) > 0)
        hf_buffer_append(&etcd->output, hf_slice_of(bytes, (size_t)size));
    if (size < 0)
        return hf_fail(err, HF_IO, "send HTTP/2: %s", nghttp2_strerror((int)size));
    if (!nghttp2_session_check_request_allowed(etcd->session))
        return hf_fail(err, HF_UNAVAILABLE, "it does not speak HTTP/2, or has ended the session");
    return HF_OK;
}

static struct hf_load_reply reply_of(const struct call *call)
{
    if (!call->succeeded) {
        const char *why = call->failure.message[0] != '\0' ? call->failure.message : "no answer";
        return (struct hf_load_reply){HF_LOAD_REPLY_ERROR, .text = hf_slice_of_text(why)};
    }
    if (call->is_put)
        return (struct hf_load_reply){HF_LOAD_REPLY_TEXT, .text = HF_LITERAL("OK")};
    struct hf_reader response = {.rest = hf_buffer_view(&call->response)};
    hf_take(&response, PREFIX_SIZE);
    struct hf_slice found = find_field(response.rest, RANGE_RESPONSE_KVS);
    return (struct hf_load_reply){found.size == 0 ? HF_LOAD_REPLY_NULL : HF_LOAD_REPLY_TEXT,
                                  .text = find_field(found, KEY_VALUE_VALUE)};
}

static enum hf_status take_etcd(struct hf_load_channel *channel, struct hf_load_reply *reply,
                                struct hf_error *err)
{
    struct etcd *etcd = (struct etcd *)channel;
    struct hf_slice input = hf_buffer_view(&etcd->input);
    if (input.size > 0) {
        ssize_t size =
            nghttp2_session_mem_recv(etcd->session, (const uint8_t *)input.data, input.size);
        if (size < 0)
            return hf_fail(err, HF_CORRUPT, "receive HTTP/2: %s", nghttp2_strerror((int)size));
        hf_buffer_consume(&etcd->input, (size_t)size);
    }
    const struct call *oldest = &etcd->calls[etcd->taken % HF_COUNT_OF(etcd->calls)];
    if (etcd->taken == etcd->begun || !oldest->is_over)
        return HF_NOT_FOUND;
    etcd->taken++;
    *reply = reply_of(oldest);
    return HF_OK;
}

const struct hf_load_protocol hf_load_etcd = {.open = open_etcd,
                                              .close = close_etcd,
                                              .put = put_etcd,
                                              .flush = flush_etcd,
                                              .take = take_etcd};
