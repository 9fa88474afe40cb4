/* Native requests, sent over loopback to a whole member that runs on a thread of this process. The
 * input is frames. The connection lacks the secret, so no input can make the member dial anybody.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "client/wire.h"
#include "proto/frame.h"
#include "server/resp/resp.h"
#include "server/server.h"
#include "tests/fuzz/scripts.h"
#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

struct host {
    char *directory;
    int port_holder; /* Bound and never listened on, so that nobody else gets the port. */
    struct sockaddr_in address;
    struct hf_config config;
    struct hf_data_dir dir;
    pthread_t thread;
    atomic_bool is_closing;
};

static void *serve(void *context)
{
    struct host *host = context;
    enum hf_status status = hf_serve(&host->config, &host->dir, NULL);
    HF_ASSERT(status == HF_OK);
    if (!atomic_load(&host->is_closing))
        _exit(128 + SIGINT); /* The member took a signal that was meant for the program. */
    return NULL;
}

static void hold_port(struct host *host)
{
    int on = 1;
    socklen_t size = sizeof(host->address);
    host->address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = host->port_holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    HF_ASSERT(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0);
    HF_ASSERT(bind(fd, (struct sockaddr *)&host->address, size) == 0);
    HF_ASSERT(getsockname(fd, (struct sockaddr *)&host->address, &size) == 0);
}

static void configure(struct host *host)
{
    char data[PATH_MAX];
    char secret[PATH_MAX];
    char listen[32];
    snprintf(data, sizeof(data), "%s/data", host->directory);
    snprintf(secret, sizeof(secret), "%s/secret", host->directory);
    snprintf(listen, sizeof(listen), "127.0.0.1:%u", ntohs(host->address.sin_port));
    int fd = open(host->directory, O_DIRECTORY | O_CLOEXEC);
    HF_ASSERT(hf_file_replace(fd, "secret", HF_LITERAL("no input proves this"), NULL) == HF_OK);
    close(fd);
    char *words[] = {"holdfast-server",
                     "--data",
                     data,
                     "--listen",
                     listen,
                     "--secret-file",
                     secret,
                     "--no-client-auth",
                     "--checkpoint-size=1MiB",
                     "--max-value=4KiB"};
    HF_ASSERT(hf_config_parse(HF_COUNT_OF(words), words, &host->config, NULL) == HF_OK);
}

/* Closing it sends a reset, so that thousands of them leave no ports in TIME_WAIT. */
static int dial(const struct host *host)
{
    for (;; usleep(1000)) {
        int on = 1;
        struct linger reset = {.l_onoff = 1};
        int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        HF_ASSERT(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) == 0);
        HF_ASSERT(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
        if (connect(fd, (const struct sockaddr *)&host->address, sizeof(host->address)) == 0)
            return fd;
        close(fd);
    }
}

static void *open_host(void)
{
    struct host *host = hf_alloc(sizeof(*host));
    host->directory = scratch_create();
    hold_port(host);
    configure(host);
    HF_ASSERT(hf_data_dir_open(&host->config, &host->dir, NULL) == HF_OK);
    HF_ASSERT(pthread_create(&host->thread, NULL, serve, host) == 0);
    close(dial(host)); /* By now it has its handlers for signals. */
    return host;
}

static void close_host(void *state)
{
    struct host *host = state;
    atomic_store(&host->is_closing, true);
    HF_ASSERT(raise(SIGTERM) == 0 && pthread_join(host->thread, NULL) == 0);
    hf_data_dir_close(&host->dir);
    close(host->port_holder);
    scratch_remove(host->directory);
    free(host);
}

struct caller {
    int fd;
    struct hf_buffer buffer;
    struct hf_arena arena;
};

/* Sends the buffer, and returns the next frame as that type; NULL if the member has closed. */
static const void *exchange(struct caller *caller, const ProtobufCMessageDescriptor *type)
{
    struct hf_buffer *buffer = &caller->buffer;
    (void)send(caller->fd, hf_buffer_data(buffer), hf_buffer_size(buffer), MSG_NOSIGNAL);
    hf_buffer_clear(buffer);
    for (;;) {
        struct hf_slice rest = hf_buffer_view(buffer);
        struct hf_slice frame;
        if (hf_frame_take(&rest, HF_REPLY_LIMIT, &frame) == HF_OK) {
            const void *message = hf_message_unpack(type, frame, &caller->arena);
            HF_ASSERT(message != NULL);
            hf_buffer_clear(buffer);
            return message;
        }
        ssize_t size = recv(caller->fd, hf_buffer_reserve(buffer, 4 * HF_KIB), 4 * HF_KIB, 0);
        if (size > 0)
            hf_buffer_commit(buffer, size);
        else if (size == 0 || errno != EINTR)
            return NULL;
    }
}

/* An error has a message, and a command's success is one whole value. */
static void check_response(const Hf__Request *request, const Hf__Response *response)
{
    bool is_success = response->code == HF__CODE__CODE_OK;
    HF_ASSERT(response->id == request->id && is_success == (response->message[0] == '\0'));
    HF_ASSERT(!is_success || request->body_case == HF__REQUEST__BODY_COMMAND ||
              request->body_case == HF__REQUEST__BODY_LOGIN);
    uint64_t owed = is_success && request->body_case == HF__REQUEST__BODY_COMMAND;
    for (size_t i = 0; i < response->n_values; i++) {
        const Hf__Value *value = response->values[i];
        HF_ASSERT(owed-- > 0);
        owed += value->kind_case == HF__VALUE__KIND_ARRAY ? value->array : 0;
        owed += value->kind_case == HF__VALUE__KIND_MAP ? 2 * value->map : 0;
    }
    HF_ASSERT(owed == 0);
}

static bool has_word(const Hf__Command *command, size_t at, const char *word)
{
    return at < command->n_words && hf_slice_is_word(hf_slice_of_field(command->words[at]), word);
}

static bool may_hang_up(const Hf__Command *command)
{
    return has_word(command, 0, "quit") ||
           (has_word(command, 0, "client") && has_word(command, 1, "kill"));
}

/* Returns whether the connection can take another. */
static bool ask(struct caller *caller, struct hf_slice frame)
{
    const Hf__Request *request = hf_message_unpack(&hf__request__descriptor, frame, &caller->arena);
    hf_put_sized(&caller->buffer, frame);
    const Hf__Response *response = exchange(caller, &hf__response__descriptor);
    HF_ASSERT(response != NULL);
    if (request == NULL || request->id == 0) {
        HF_ASSERT(response->id == 0 && response->code == HF__CODE__CODE_INVALID);
        HF_ASSERT(exchange(caller, &hf__response__descriptor) == NULL);
        return false;
    }
    if (response->waiting)
        return false;
    check_response(request, response);
    return request->body_case != HF__REQUEST__BODY_COMMAND || !may_hang_up(request->command);
}

static bool run(void *host, struct hf_slice input)
{
    struct caller caller = {.fd = dial(host)};
    hf_preamble_put(&caller.buffer, HF_PROTOCOL_CLIENT, HF_CLIENT_PROTOCOL_VERSION);
    HF_ASSERT(exchange(&caller, &hf__greeting__descriptor) != NULL);
    struct hf_slice frame;
    while (hf_frame_take(&input, HF_STRANGER_LIMIT, &frame) == HF_OK && ask(&caller, frame))
        continue;
    close(caller.fd);
    hf_buffer_free(&caller.buffer);
    hf_arena_free(&caller.arena);
    return input.size == 0;
}

/* Every third command has a tag, and every fourth may be stale. */
static void sow_script(struct hf_buffer *seeds, struct hf_slice script)
{
    struct hf_buffer seed = {0};
    struct hf_resp_parser parser = {0};
    struct hf_arena arena = {0};
    struct hf_words words;
    for (uint64_t id = 1;
         hf_resp_parse(&parser, &script, HF_REQUEST_LIMIT, &arena, &words, NULL) == HF_OK; id++) {
        struct hf_buffer sized = {0};
        for (size_t i = 0; i < words.count; i++)
            hf_put_sized(&sized, words.at[i]);
        struct hf_write_tag tag = {"a lane", id, hf_wall_ms() + HF_TAG_LIFE_LIMIT_MS / 2};
        hf_wire_put_command(&seed, &(struct hf_wire_command){
                                       .id = id,
                                       .words = hf_buffer_view(&sized),
                                       .max_age_ms = id % 4 == 0 ? 100 : 0,
                                       .tag = id % 3 == 0 ? &tag : NULL,
                                   });
        hf_buffer_free(&sized);
    }
    hf_arena_free(&arena);
    fuzz_sow(seeds, &seed);
}

static void sow(void *host, struct hf_buffer *seeds)
{
    (void)host;
    for (size_t i = 0; fuzz_script_at(i) != NULL; i++)
        sow_script(seeds, hf_slice_of_text(fuzz_script_at(i)));

    struct hf_buffer seed = {0};
    hf_put_sized(&seed, HF_LITERAL("\x08\x01\x1a\x06\x0a\x01p\x12\x01s")); /* Login. */
    hf_put_sized(&seed, HF_LITERAL("\x08\x02\x32\x03\x0a\x01z"));          /* Failover. */
    fuzz_sow(seeds, &seed);
}

const struct fuzz_target fuzz_requests = {"requests", 1000, open_host, close_host, sow, run};
