/* A web server on libmicrohttpd. Each connection has a thread, so a handler may block. */
#ifndef SHOP_WEB_H
#define SHOP_WEB_H

#include <stdbool.h>

#include <microhttpd.h>

#define WEB_MAX_FORM_SIZE 4096

/* A request, and the reply that its handler gives. */
struct web_exchange;

typedef void web_handler(void *context, struct web_exchange *exchange);

/* Serves on "IPV4:PORT" until SIGINT or SIGTERM. If it cannot, it says why and returns false. */
bool web_serve(const char *address, web_handler *handler, void *context);

/* Each is borrowed until the handler returns, and is "" if the request has no such thing. */
const char *web_path(const struct web_exchange *exchange);
const char *web_header(const struct web_exchange *exchange, const char *name);
const char *web_cookie(const struct web_exchange *exchange, const char *name);
const char *web_field(const struct web_exchange *exchange, const char *name); /* Of a form. */
bool web_has_query(const struct web_exchange *exchange);
bool web_is_post(const struct web_exchange *exchange); /* Otherwise it is a GET or a HEAD. */

/* A handler calls one of these two, once. */
void web_reply(struct web_exchange *exchange, unsigned status, const char *type, const char *body);
void web_redirect(struct web_exchange *exchange, const char *path);

/* Adds to the reply, once there is one. */
void web_add_header(struct web_exchange *exchange, const char *name, const char *value);

#endif
