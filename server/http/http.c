#include "server/http/http.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/signals.h"
#include "server/http/noticeboard.h"
#include "server/http/routes.h"
#include "server/http/visitors.h"

enum {
    LEAVING_LIMIT = 8, /* Connections that have given way, and have yet to be closed. */
    IDLE_LIMIT_S = 30,
    LISTEN_BACKLOG = 512,
};

static const char *const common_headers[][2] = {
    {"Allow", HF_HTTP_METHODS},
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'"},
    {"X-Content-Type-Options", "nosniff"},
};

struct hf_http {
    struct MHD_Daemon *daemon;
    struct hf_noticeboard board;

    /* The HTTP thread's own. */
    struct hf_visitors visitors;
    struct hf_http_bulletin bulletin;
};

static enum MHD_Result send_answer(struct MHD_Connection *connection,
                                   const struct hf_http_answer *answer)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        hf_buffer_size(&answer->body), hf_buffer_data(&answer->body), MHD_RESPMEM_MUST_COPY);
    if (response == NULL)
        return MHD_NO;
    (void)MHD_add_response_header(response, "Content-Type", answer->content_type);
    for (size_t i = 0; i < HF_COUNT_OF(common_headers); i++)
        (void)MHD_add_response_header(response, common_headers[i][0], common_headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
    MHD_destroy_response(response);
    return result;
}

static bool announces_body(struct MHD_Connection *connection)
{
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    return (length != NULL && strcmp(length, "0") != 0) ||
           MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding") != NULL;
}

/* Called after a request's headers, and again after its body. An answer to the first call closes
 * the connection with the body unread, which suits just the requests that have one. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body,
                                  size_t *body_size, // NOLINT(readability-non-const-parameter)
                                  void **seen)
{
    (void)version, (void)body, (void)body_size;
    struct hf_http *http = context;
    if (*seen == NULL && !announces_body(connection)) {
        *seen = http;
        return MHD_YES;
    }
    hf_visitors_note_answer(&http->visitors, connection);
    hf_noticeboard_read(&http->board, &http->bulletin);
    struct hf_http_answer answer = hf_http_route(method, path, &http->bulletin, hf_clock_us());
    enum MHD_Result result = send_answer(connection, &answer);
    hf_buffer_free(&answer.body);
    return result;
}

/* The library could do this, but would not say why it failed. */
static enum hf_status listen_on(const struct hf_address *address, int *fd, struct hf_error *err)
{
    struct sockaddr_storage resolved;
    enum hf_status status = hf_address_resolve(address, &resolved, err);
    if (status != HF_OK)
        return status;
    const int on = 1;
    *fd = socket(resolved.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) == 0 &&
        bind(*fd, (struct sockaddr *)&resolved, sizeof(resolved)) == 0 &&
        listen(*fd, LISTEN_BACKLOG) == 0)
        return HF_OK;
    status = hf_fail_errno(err, HF_IO, "cannot listen on %s", address->text);
    if (*fd >= 0)
        (void)close(*fd);
    return status;
}

/* Takes over the socket. */
static struct MHD_Daemon *start_daemon(struct hf_http *http, int fd)
{
    sigset_t before = hf_signals_block();
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, http,
        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)(HF_VISITOR_LIMIT + LEAVING_LIMIT), MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_LIMIT_S, MHD_OPTION_NOTIFY_CONNECTION, hf_visitors_on_change,
        &http->visitors, MHD_OPTION_END);
    hf_signals_restore(&before);
    return daemon;
}

enum hf_status hf_http_open(const struct hf_config *config, struct hf_http **opened,
                            struct hf_error *err)
{
    *opened = NULL;
    if (config->http.text[0] == '\0')
        return HF_OK;
    int fd;
    if (listen_on(&config->http, &fd, err) != HF_OK) {
        hf_error_advise(err, "give another --http");
        return HF_IO;
    }
    struct hf_http *http = hf_alloc(sizeof(*http));
    hf_noticeboard_init(&http->board, config);
    hf_list_init(&http->visitors.staying);
    http->daemon = start_daemon(http, fd);
    if (http->daemon == NULL) {
        hf_http_close(http);
        return hf_fail(err, HF_IO, "cannot start the thread for --http");
    }
    hf_log_info("the status page, metrics and health checks are at http://%s/", config->http.text);
    *opened = http;
    return HF_OK;
}

void hf_http_close(struct hf_http *http)
{
    if (http == NULL)
        return;
    if (http->daemon != NULL)
        MHD_stop_daemon(http->daemon);
    hf_noticeboard_free(&http->board);
    free(http);
}

uint64_t hf_http_publish(struct hf_http *http, struct hf_front *front, uint64_t now_us)
{
    return http == NULL ? UINT64_MAX : hf_noticeboard_post(&http->board, front, now_us);
}

void hf_http_withdraw(struct hf_http *http, const char *reason)
{
    if (http != NULL)
        hf_noticeboard_clear(&http->board, reason);
}
