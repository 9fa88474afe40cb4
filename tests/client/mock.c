#include "tests/client/mock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/parse.h"
#include "proto/client.pb-c.h"
#include "proto/frame.h"

#define VALUE_LIMIT 128
#define CONNECTION_LIMIT 256

struct connection {
    struct mock *mock;
    int fd;
    pthread_t thread;
};

struct mock {
    struct mock_script script;
    char address[32];
    int listener;
    int stop_signal;
    pthread_t thread;
    struct connection connections[CONNECTION_LIMIT];

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct mock_record seen;
};

/* Returns false once the mock is told to stop. */
static bool wait_readable(const struct mock *mock, int fd)
{
    struct pollfd watched[] = {{.fd = mock->stop_signal, .events = POLLIN},
                               {.fd = fd, .events = POLLIN}};
    HF_ASSERT(TEMP_FAILURE_RETRY(poll(watched, 2, -1)) > 0);
    return watched[0].revents == 0;
}

static bool read_exactly(const struct mock *mock, int fd, size_t size, struct hf_buffer *into)
{
    hf_buffer_clear(into);
    while (hf_buffer_size(into) < size) {
        size_t wanted = size - hf_buffer_size(into);
        ssize_t got =
            wait_readable(mock, fd) ? read(fd, hf_buffer_reserve(into, wanted), wanted) : 0;
        if (got <= 0)
            return false;
        hf_buffer_commit(into, (size_t)got);
    }
    return true;
}

static bool read_frame(const struct mock *mock, int fd, struct hf_buffer *into)
{
    if (!read_exactly(mock, fd, HF_FRAME_HEADER_SIZE, into))
        return false;
    struct hf_reader header = {.rest = hf_buffer_view(into)};
    return read_exactly(mock, fd, hf_take_u32(&header), into);
}

static void send_bytes(int fd, struct hf_slice bytes)
{
    (void)send(fd, bytes.data, bytes.size, MSG_NOSIGNAL); /* The client may have left. */
}

static void send_message(int fd, const ProtobufCMessage *message)
{
    struct hf_buffer frame = {0};
    hf_frame_put(&frame, message);
    send_bytes(fd, hf_buffer_view(&frame));
    hf_buffer_free(&frame);
}

static void greet(const struct mock_script *script, int fd)
{
    Hf__Greeting greeting = HF__GREETING__INIT;
    greeting.code = (Hf__Code)script->greeting_code;
    greeting.message = "a greeting";
    greeting.version = script->version != 0 ? script->version : HF_CLIENT_PROTOCOL_VERSION;
    greeting.challenge = hf_field_of(HF_LITERAL(MOCK_CHALLENGE));
    if (script->raw_greeting.size > 0)
        send_bytes(fd, script->raw_greeting);
    else
        send_message(fd, &greeting.base);
}

static Hf__Value parse_value(struct hf_slice token)
{
    Hf__Value value = HF__VALUE__INIT;
    struct hf_slice rest = hf_slice_skip(token, 1);
    int64_t number = 0;
    (void)hf_parse_i64(rest, &number);
    switch (token.data[0]) {
    case '$': value.kind_case = HF__VALUE__KIND_BULK, value.bulk = hf_field_of(rest); break;
    case '+': value.kind_case = HF__VALUE__KIND_SIMPLE, value.simple = hf_field_of(rest); break;
    case ':': value.kind_case = HF__VALUE__KIND_INTEGER, value.integer = number; break;
    case '*': value.kind_case = HF__VALUE__KIND_ARRAY, value.array = (uint32_t)number; break;
    case '%': value.kind_case = HF__VALUE__KIND_MAP, value.map = (uint32_t)number; break;
    case '_': value.kind_case = HF__VALUE__KIND_NULL, value.null = true; break;
    default: break; /* A value of no kind. */
    }
    return value;
}

static char *or_empty(const char *text)
{
    return (char *)(text == NULL ? "" : text);
}

static void answer(const struct mock_step *step, int fd, uint64_t id)
{
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = id;
    response.code = (Hf__Code)step->code;
    response.message = or_empty(step->message);
    response.primary_address = or_empty(step->primary_address);
    response.retry_after_ms = step->retry_after_ms;
    response.time_ms = step->time_ms;

    Hf__Value values[VALUE_LIMIT];
    Hf__Value *pointers[VALUE_LIMIT];
    response.values = pointers;
    for (const char *at = or_empty(step->values); *at != '\0'; at += strspn(at, " ")) {
        size_t i = response.n_values++;
        HF_ASSERT(i < VALUE_LIMIT);
        size_t size = strcspn(at, " ");
        values[i] = parse_value(hf_slice_of(at, size));
        pointers[i] = &values[i];
        at += size;
    }

    Hf__MemberStatus member = HF__MEMBER_STATUS__INIT;
    Hf__MemberStatus *members = &member;
    Hf__Status status = HF__STATUS__INIT;
    if (step->answered_by != NULL) {
        status.answered_by = member.id = or_empty(step->answered_by);
        status.primary = or_empty(step->primary);
        member.role = (Hf__MemberStatus__Role)99; /* From a later release. */
        status.members = &members;
        status.n_members = 1;
        response.status = &status;
    }
    send_message(fd, &response.base);
}

/* Returns whether the connection goes on. */
static bool take_step(const struct mock_step *step, int fd, uint64_t id)
{
    for (int i = 0; i < step->signs_of_life; i++) {
        Hf__Response sign = HF__RESPONSE__INIT;
        sign.id = id;
        sign.waiting = true;
        poll(NULL, 0, MOCK_SIGN_INTERVAL_MS);
        send_message(fd, &sign.base);
    }
    poll(NULL, 0, step->delay_ms);
    switch (step->act) {
    case MOCK_ANSWER:
    case MOCK_ANSWER_THEN_CLOSE: answer(step, fd, id); break;
    case MOCK_ANSWER_OTHER_ID: answer(step, fd, id + 1); break;
    case MOCK_PROTOCOL_ERROR: answer(step, fd, 0); break;
    case MOCK_SEND_RAW: send_bytes(fd, step->raw); break;
    case MOCK_STAY_SILENT:
    case MOCK_CLOSE: break;
    }
    return step->act != MOCK_CLOSE && step->act != MOCK_ANSWER_THEN_CLOSE;
}

static void copy_field(void *to, size_t capacity, ProtobufCBinaryData field)
{
    memset(to, 0, capacity);
    if (field.len > 0)
        memcpy(to, field.data, hf_min(field.len, capacity));
}

/* Returns how many requests came before. */
static size_t note_request(struct mock *mock, const Hf__Request *request)
{
    struct hf_buffer words = {0};
    bool is_command = request->body_case == HF__REQUEST__BODY_COMMAND;
    for (size_t i = 0; is_command && i < request->command->n_words; i++) {
        hf_buffer_append(&words, hf_text(i == 0 ? "" : " "));
        hf_buffer_append(&words, hf_slice_of_field(request->command->words[i]));
    }
    if (request->body_case == HF__REQUEST__BODY_FAILOVER)
        hf_buffer_printf(&words, "failover %s", request->failover->to);

    pthread_mutex_lock(&mock->lock);
    struct mock_record *seen = &mock->seen;
    copy_field(seen->words, sizeof(seen->words) - 1, hf_field_of(hf_buffer_view(&words)));
    seen->words_size = hf_min(hf_buffer_size(&words), sizeof(seen->words) - 1);
    seen->timeout_ms = request->timeout_ms;
    seen->deadline_ms = request->deadline_ms;
    if (request->body_case == HF__REQUEST__BODY_LOGIN) {
        copy_field(seen->password, sizeof(seen->password) - 1, request->login->password);
        copy_field(seen->proof, sizeof(seen->proof), request->login->secret_proof);
    }
    if (is_command) {
        const Hf__Tag *tag = request->command->tag;
        seen->max_age_ms = request->command->max_age_ms;
        seen->earlier_tag = seen->tag;
        seen->tag = (struct mock_tag){0};
        if (tag != NULL) {
            seen->tag = (struct mock_tag){.sequence = tag->sequence, .expires_ms = tag->expires_ms};
            copy_field(seen->tag.lane, sizeof(seen->tag.lane), tag->lane);
        }
    }
    size_t earlier = seen->requests++;
    pthread_cond_broadcast(&mock->changed);
    pthread_mutex_unlock(&mock->lock);
    hf_buffer_free(&words);
    return earlier;
}

static void serve_requests(struct mock *mock, int fd, struct hf_buffer *input)
{
    struct hf_arena arena = {0};
    bool going_on = true;
    while (going_on && read_frame(mock, fd, input)) {
        Hf__Request *request =
            hf_message_unpack(&hf__request__descriptor, hf_buffer_view(input), &arena);
        HF_ASSERT(request != NULL && request->id != 0 && mock->script.step_count > 0);
        size_t step = hf_min(note_request(mock, request), mock->script.step_count - 1);
        going_on = take_step(&mock->script.steps[step], fd, request->id);
    }
    hf_arena_free(&arena);
}

static void serve(struct mock *mock, int fd)
{
    struct hf_buffer input = {0};
    if (read_exactly(mock, fd, HF_PREAMBLE_SIZE, &input)) {
        greet(&mock->script, fd);
        if (mock->script.welcome == MOCK_NEVER_READS)
            wait_readable(mock, -1);
        else if (mock->script.welcome == MOCK_HANGS_UP)
            take_step(&mock->script.steps[0], fd, 0);
        else
            serve_requests(mock, fd, &input);
    }
    hf_buffer_free(&input);
}

static void count(struct mock *mock, size_t *counter)
{
    pthread_mutex_lock(&mock->lock);
    ++*counter;
    pthread_cond_broadcast(&mock->changed);
    pthread_mutex_unlock(&mock->lock);
}

static void *run_connection(void *context)
{
    struct connection *connection = context;
    serve(connection->mock, connection->fd);
    close(connection->fd);
    count(connection->mock, &connection->mock->seen.closed);
    return NULL;
}

static void *run(void *context)
{
    struct mock *mock = context;
    enum mock_welcome welcome = mock->script.welcome;
    bool accepts = welcome != MOCK_REFUSES && welcome != MOCK_NEVER_GREETS;
    size_t accepted = 0;
    while (accepts && wait_readable(mock, mock->listener)) {
        HF_ASSERT(accepted < CONNECTION_LIMIT);
        struct connection *connection = &mock->connections[accepted++];
        connection->mock = mock;
        connection->fd = accept4(mock->listener, NULL, NULL, SOCK_CLOEXEC);
        HF_ASSERT(connection->fd >= 0);
        count(mock, &mock->seen.connections);
        HF_ASSERT(pthread_create(&connection->thread, NULL, run_connection, connection) == 0);
    }
    for (size_t i = 0; i < accepted; i++)
        pthread_join(mock->connections[i].thread, NULL);
    return NULL;
}

struct mock *mock_start(struct mock_script script)
{
    struct mock *mock = hf_alloc(sizeof(*mock));
    mock->script = script;
    mock->stop_signal = eventfd(0, EFD_CLOEXEC);
    mock->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    assert_int_equal(bind(mock->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(mock->listener, (struct sockaddr *)&address, &size), 0);
    snprintf(mock->address, sizeof(mock->address), "127.0.0.1:%u", ntohs(address.sin_port));
    if (script.welcome != MOCK_REFUSES)
        assert_int_equal(listen(mock->listener, 64), 0);

    pthread_mutex_init(&mock->lock, NULL);
    pthread_cond_init(&mock->changed, NULL);
    assert_int_equal(pthread_create(&mock->thread, NULL, run, mock), 0);
    return mock;
}

void mock_stop(struct mock *mock)
{
    assert_int_equal(eventfd_write(mock->stop_signal, 1), 0);
    pthread_join(mock->thread, NULL);
    close(mock->stop_signal);
    close(mock->listener);
    free(mock);
}

const char *mock_address(const struct mock *mock)
{
    return mock->address;
}

struct mock_record mock_seen(struct mock *mock)
{
    pthread_mutex_lock(&mock->lock);
    struct mock_record seen = mock->seen;
    pthread_mutex_unlock(&mock->lock);
    return seen;
}

void mock_wait_closed(struct mock *mock, size_t connections)
{
    pthread_mutex_lock(&mock->lock);
    while (mock->seen.closed < connections)
        pthread_cond_wait(&mock->changed, &mock->lock);
    pthread_mutex_unlock(&mock->lock);
}

void mock_wait_requests(struct mock *mock, size_t requests)
{
    pthread_mutex_lock(&mock->lock);
    while (mock->seen.requests < requests)
        pthread_cond_wait(&mock->changed, &mock->lock);
    pthread_mutex_unlock(&mock->lock);
}

struct hf_client *mock_client(const struct mock *first, const struct mock *second,
                              struct hf_client_options options)
{
    char members[2 * sizeof(first->address)];
    snprintf(members, sizeof(members), "%s,%s", first->address,
             second == NULL ? "" : second->address);
    options.size = sizeof(options);
    struct hf_client *client;
    assert_int_equal(hf_client_open(members, &options, &client, NULL), HF_OK);
    return client;
}

void mock_finish(struct hf_client *client, struct mock *first, struct mock *second)
{
    hf_client_close(client);
    mock_stop(first);
    if (second != NULL)
        mock_stop(second);
}
