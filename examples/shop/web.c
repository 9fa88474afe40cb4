#include "web.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_CONNECTIONS 512U
#define IDLE_TIMEOUT_S 60U
#define MAX_FIELDS 16

struct server {
    web_handler *handler;
    void *context;
};

struct web_exchange {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;

    char form[WEB_MAX_FORM_SIZE + 1];
    size_t form_size; /* As it was sent, which may be more than was kept. */
    const char *names[MAX_FIELDS];
    const char *values[MAX_FIELDS];
    size_t field_count;

    unsigned status;
    struct MHD_Response *response;
};

/* ---- Requests ---- */

const char *web_path(const struct web_exchange *exchange)
{
    return exchange->path;
}

const char *web_header(const struct web_exchange *exchange, const char *name)
{
    const char *value = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

struct cookie_search {
    const char *name;
    const char *value;
};

static enum MHD_Result match_cookie(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    struct cookie_search *search = context;
    if (strcmp(name, search->name) == 0 && value)
        search->value = value;
    return MHD_YES;
}

/* libmicrohttpd's own lookup ignores letter case, and older browsers guard "__Host-" alone. */
bool web_has_query(const struct web_exchange *exchange)
{
    return MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, NULL, NULL) > 0;
}

const char *web_cookie(const struct web_exchange *exchange, const char *name)
{
    struct cookie_search search = {name, ""};
    MHD_get_connection_values(exchange->connection, MHD_COOKIE_KIND, match_cookie, &search);
    return search.value;
}

const char *web_field(const struct web_exchange *exchange, const char *name)
{
    for (size_t i = 0; i < exchange->field_count; i++)
        if (strcmp(exchange->names[i], name) == 0)
            return exchange->values[i];
    return "";
}

bool web_is_post(const struct web_exchange *exchange)
{
    return strcmp(exchange->method, "POST") == 0;
}

/* Decodes "name=value&..." in place. A NUL is refused, as it would cut a value short. */
static bool parse_form(struct web_exchange *exchange)
{
    if (strlen(exchange->form) != exchange->form_size)
        return false;
    for (char *plus = exchange->form; (plus = strchr(plus, '+'));)
        *plus = ' ';

    for (char *rest = exchange->form; rest && *rest;) {
        char *value = strsep(&rest, "&");
        const char *name = strsep(&value, "=");
        if (!value || exchange->field_count == MAX_FIELDS)
            return false;
        size_t size = MHD_http_unescape(value);
        if (size != strlen(value))
            return false;
        exchange->names[exchange->field_count] = name;
        exchange->values[exchange->field_count++] = value;
    }
    return true;
}

/* ---- Replies ---- */

void web_add_header(struct web_exchange *exchange, const char *name, const char *value)
{
    if (MHD_add_response_header(exchange->response, name, value) != MHD_YES)
        abort(); /* Out of memory. */
}

void web_reply(struct web_exchange *exchange, unsigned status, const char *type, const char *body)
{
    exchange->status = status;
    exchange->response =
        MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    if (!exchange->response)
        abort();
    web_add_header(exchange, "Content-Type", type);
    web_add_header(exchange, "Cache-Control", "no-store");
    web_add_header(exchange, "Content-Security-Policy",
                   "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
                   "base-uri 'none'; frame-ancestors 'none'");
    web_add_header(exchange, "X-Content-Type-Options", "nosniff");
    web_add_header(exchange, "Referrer-Policy", "same-origin");
}

void web_redirect(struct web_exchange *exchange, const char *path)
{
    web_reply(exchange, MHD_HTTP_SEE_OTHER, "text/plain", "");
    web_add_header(exchange, "Location", path);
}

/* ---- The server ---- */

static void answer(const struct server *server, struct web_exchange *exchange)
{
    const char *method = exchange->method;
    if (!web_is_post(exchange) && strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        web_reply(exchange, MHD_HTTP_NOT_IMPLEMENTED, "text/plain", "Use GET, HEAD or POST.\n");
    else if (exchange->form_size > WEB_MAX_FORM_SIZE)
        web_reply(exchange, MHD_HTTP_CONTENT_TOO_LARGE, "text/plain", "The form is too large.\n");
    else if (!parse_form(exchange))
        web_reply(exchange, MHD_HTTP_BAD_REQUEST, "text/plain", "The form is malformed.\n");
    else
        server->handler(server->context, exchange);
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    (void)version;
    struct web_exchange *exchange = *state;
    if (!exchange) {
        *state = calloc(1, sizeof(*exchange));
        return *state ? MHD_YES : MHD_NO;
    }
    if (*piece_size > 0) {
        if (exchange->form_size + *piece_size <= WEB_MAX_FORM_SIZE)
            memcpy(exchange->form + exchange->form_size, piece, *piece_size);
        exchange->form_size += *piece_size;
        *piece_size = 0;
        return MHD_YES;
    }

    exchange->connection = connection;
    exchange->method = method;
    exchange->path = path;
    answer(server, exchange);
    enum MHD_Result result = MHD_queue_response(connection, exchange->status, exchange->response);
    MHD_destroy_response(exchange->response);
    return result;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    free(*state);
}

static bool parse_address(const char *text, struct sockaddr_in *address)
{
    const char *colon = strchr(text, ':');
    char host[INET_ADDRSTRLEN], *end;
    if (!colon || colon - text >= INET_ADDRSTRLEN)
        return false;
    snprintf(host, sizeof(host), "%.*s", (int)(colon - text), text);
    long port = strtol(colon + 1, &end, 10);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    return port > 0 && port <= UINT16_MAX && !*end && inet_pton(AF_INET, host, &address->sin_addr);
}

bool web_serve(const char *address, web_handler *handler, void *context)
{
    struct sockaddr_in endpoint;
    if (!parse_address(address, &endpoint)) {
        fprintf(stderr, "cannot listen on %s: write it like 127.0.0.1:8081\n", address);
        return false;
    }

    sigset_t stop; /* Blocked before the threads start, so that only sigwait() sees them. */
    sigemptyset(&stop);
    sigaddset(&stop, SIGINT);
    sigaddset(&stop, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);

    struct server server = {handler, context};
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, on_request,
        &server, MHD_OPTION_SOCK_ADDR, &endpoint, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S,
        MHD_OPTION_END);
    if (!daemon) {
        fprintf(stderr, "cannot listen on %s: %s\n", address, strerror(errno));
        return false;
    }
    int received;
    sigwait(&stop, &received);
    MHD_stop_daemon(daemon);
    return true;
}
