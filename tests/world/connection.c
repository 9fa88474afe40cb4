#include "connection.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/parse.h"
#include "proto/frame.h"

struct connection {
    struct socket *socket; /* NULL once it is closed. */
    bool native;
    bool greeted;
    const struct connection_events *events;
    void *owner;
    struct timer turn;
    struct hf_buffer output;
    struct hf_arena arena;
    uint64_t sent_count;
    uint64_t answered_count;
};

static void add_string(struct reply *reply, struct hf_slice text)
{
    if (reply->string_count < HF_COUNT_OF(reply->strings))
        reply->strings[reply->string_count++] = text;
}

static enum hf_status status_of_error(struct hf_slice message)
{
    static const struct {
        const char *start;
        enum hf_status status;
    } kinds[] = {
        {"MASTERDOWN", HF_UNAVAILABLE}, {"OUTCOMEUNKNOWN", HF_OUTCOME_UNKNOWN},
        {"TRYAGAIN", HF_REFUSED},       {"OOM", HF_FULL},
        {"CONFLICT", HF_CONFLICT},      {"ERR HF.BATCH was stopped", HF_TOO_LARGE},
    };
    for (size_t i = 0; i < HF_COUNT_OF(kinds); i++) {
        if (hf_slice_starts_with(message, hf_slice_of_text(kinds[i].start)))
            return kinds[i].status;
    }
    return HF_INVALID;
}

/* Returns false if it is incomplete. Adds an array's length to *expected. */
static bool take_element(struct hf_slice *input, struct reply *reply, uint64_t *expected)
{
    const char *end = input->size == 0 ? NULL : memchr(input->data, '\n', input->size);
    if (end == NULL)
        return false;
    char type = input->data[0];
    struct hf_slice line = hf_slice_of(input->data + 1, end - input->data - 2);
    *input = hf_slice_skip(*input, line.size + 3);
    uint64_t number;
    if (type == '-') {
        reply->status = status_of_error(line);
        reply->message = line;
    } else if (!hf_parse_u64(line, &number)) {
        return true; /* A word, a null or a negative number. */
    } else if (type == '*') {
        *expected += number;
    } else if (type == ':') {
        reply->integer = number;
    } else if (type == '$') {
        if (input->size < number + 2)
            return false;
        add_string(reply, hf_slice_of(input->data, number));
        *input = hf_slice_skip(*input, number + 2);
    }
    return true;
}

static bool take_resp(struct hf_slice *input, struct reply *reply)
{
    struct hf_slice rest = *input;
    for (uint64_t expected = 1; expected > 0; expected--) {
        if (!take_element(&rest, reply, &expected))
            return false;
    }
    *input = rest;
    return true;
}

static void read_response(const Hf__Response *response, struct reply *reply)
{
    reply->status = (enum hf_status)response->code;
    reply->message = hf_slice_of_text(response->message);
    reply->time_ms = response->time_ms;
    for (size_t i = 0; i < response->n_values; i++) {
        const Hf__Value *value = response->values[i];
        if (value->kind_case == HF__VALUE__KIND_BULK)
            add_string(reply, hf_slice_of_field(value->bulk));
        else if (value->kind_case == HF__VALUE__KIND_INTEGER && value->integer >= 0)
            reply->integer = (uint64_t)value->integer;
    }
}

static bool take_native(struct connection *connection, struct hf_slice *input, struct reply *reply)
{
    for (struct hf_slice frame; hf_frame_take(input, HF_MIB, &frame) == HF_OK;) {
        if (!connection->greeted) {
            connection->greeted = true;
            continue;
        }
        hf_arena_reset(&connection->arena);
        const Hf__Response *response =
            hf_message_unpack(&hf__response__descriptor, frame, &connection->arena);
        if (response == NULL || response->id != connection->answered_count + 1)
            os_fail("a client's request %" PRIu64 " got a malformed response, or another's",
                    connection->answered_count + 1);
        if (response->waiting)
            continue;
        read_response(response, reply);
        return true;
    }
    return false;
}

static void take_turn(void *context)
{
    struct connection *connection = context;
    struct socket *socket = connection->socket;
    connection_flush(connection);
    while (connection->socket != NULL) {
        struct hf_slice input = socket_input(socket);
        struct reply reply = {0};
        bool taken = connection->native ? take_native(connection, &input, &reply)
                                        : take_resp(&input, &reply);
        socket_consume(socket, socket_input(socket).size - input.size);
        if (!taken)
            break;
        if (++connection->answered_count > connection->sent_count)
            os_fail("a client got a reply to no request");
        connection->events->on_reply(connection->owner, &reply);
    }
    if (connection->socket != NULL && (socket->at_end || socket->error != 0))
        connection->events->on_end(connection->owner);
}

/* Not at once, for it may be called from inside a member. */
static void on_ready(void *owner)
{
    timer_set(&((struct connection *)owner)->turn, os.now_us);
}

struct connection *connection_open(const struct member *member, bool native,
                                   const struct connection_events *events, void *owner)
{
    struct connection *connection = hf_alloc(sizeof(*connection));
    connection->socket = socket_dial(OUTSIDE, member->machine.number, on_ready, connection);
    connection->native = native;
    connection->events = events;
    connection->owner = owner;
    connection->turn = (struct timer){.fire = take_turn, .context = connection};
    if (native)
        hf_preamble_put(&connection->output, HF_PROTOCOL_CLIENT, HF_CLIENT_PROTOCOL_VERSION);
    return connection;
}

void connection_close(struct connection *connection)
{
    socket_close(connection->socket);
    connection->socket = NULL;
    timer_cancel(&connection->turn);
    hf_buffer_free(&connection->output);
    hf_arena_free(&connection->arena);
}

size_t split_words(struct hf_slice text, ProtobufCBinaryData words[WORD_LIMIT])
{
    size_t word_count = 0;
    for (const char *space; (space = memchr(text.data, ' ', text.size)) != NULL;) {
        words[word_count++] = hf_field_of(hf_slice_of(text.data, space - text.data));
        text = hf_slice_skip(text, space + 1 - text.data);
    }
    words[word_count++] = hf_field_of(text);
    return word_count;
}

void connection_put_request(struct connection *connection, Hf__Request *request)
{
    request->id = ++connection->sent_count;
    hf_frame_put(&connection->output, &request->base);
}

void connection_put_command(struct connection *connection, Hf__Command *command)
{
    if (connection->native) {
        Hf__Request request = HF__REQUEST__INIT;
        request.body_case = HF__REQUEST__BODY_COMMAND;
        request.command = command;
        connection_put_request(connection, &request);
        return;
    }
    connection->sent_count++;
    hf_buffer_printf(&connection->output, "*%zu\r\n", command->n_words);
    for (size_t i = 0; i < command->n_words; i++) {
        hf_buffer_printf(&connection->output, "$%zu\r\n", command->words[i].len);
        hf_buffer_append(&connection->output, hf_slice_of_field(command->words[i]));
        hf_buffer_append(&connection->output, HF_LITERAL("\r\n"));
    }
}

void connection_flush(struct connection *connection)
{
    struct socket *socket = connection->socket;
    if (socket->connected && socket->error == 0)
        hf_buffer_consume(&connection->output,
                          socket_send(socket, hf_buffer_view(&connection->output)));
}
