#include "pages.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "accounts.h"
#include "assets.h"
#include "best_seller.h"
#include "cart.h"
#include "rates.h"
#include "recommendations.h"
#include "template.h"
#include "visit.h"

#define MIN_PASSWORD_SIZE 8

/* A handler replies and returns HF_OK, or returns the failure of a call to holdfast. */
typedef enum hf_status page_handler(const struct shop *shop, struct visit *visit);

/* ---- Replies ---- */

static void set_text(json_t *values, const char *name, const char *text)
{
    json_object_set_new(values, name, json_string_nocheck(text)); /* It need not be UTF-8. */
}

/* Adds what every page shows to `values`, which it takes. */
static enum hf_status show(const struct shop *shop, struct visit *visit, unsigned status,
                           const char *file, json_t *values)
{
    char primary[HF_ADDRESS_TEXT_SIZE], token[VISIT_TOKEN_SIZE];
    hf_client_primary(shop->store, primary);
    visit_token(visit, token);
    set_text(values, "server", shop->name);
    set_text(values, "primary", primary);
    set_text(values, "csrf", token);
    set_text(values, "user", visit_user(visit));
    json_object_set_new(values, "anonymous", json_boolean(visit->session && !*visit_user(visit)));

    char *html = template_render(file, values);
    web_reply(visit->exchange, status, "text/html; charset=utf-8", html);
    free(html);
    json_decref(values);
    return HF_OK;
}

static enum hf_status notice(const struct shop *shop, struct visit *visit, unsigned status,
                             const char *title, const char *text)
{
    return show(shop, visit, status, "notice.html",
                json_pack("{ss, ss}", "title", title, "text", text));
}

/* After a form, so that reloading the page does not post it again. */
static enum hf_status redirect_if_ok(struct visit *visit, enum hf_status status, const char *path)
{
    if (status == HF_OK)
        web_redirect(visit->exchange, path);
    return status;
}

/* ---- Shopping ---- */

static json_t *describe(const struct product *product, long quantity)
{
    return json_pack("{ss, ss, ss, si, si}", "id", product->id, "name", product->name, "blurb",
                     product->blurb, "price", product->price_usd, "quantity", (int)quantity);
}

static enum hf_status get_home(const struct shop *shop, struct visit *visit)
{
    json_t *products = json_array(), *cart = json_array(), *recommended = json_array();
    json_int_t total = 0;
    const struct product *best = best_seller(shop->store);
    for (size_t i = 0; i < CATALOG_SIZE; i++) {
        long quantity = cart_quantity(visit->session, &catalog[i]);
        json_array_append_new(products, describe(&catalog[i], quantity));
        if (quantity > 0)
            json_array_append_new(cart, describe(&catalog[i], quantity));
        total += quantity * catalog[i].price_usd;
    }
    struct recommendations picks =
        recommendations_for(shop->recommending, shop->recommender, visit->session);
    for (size_t i = 0; i < picks.count; i++)
        json_array_append_new(recommended, describe(picks.products[i], 0));

    struct cart_stamp stamp = cart_new_stamp(visit->session);
    json_t *values =
        json_pack("{ss, so, so, sI, so, ss, sI, ss}", "title", "Shop", "products", products, "cart",
                  cart, "total", total, "recommended", recommended, "fallback", picks.fallback,
                  "seen", (json_int_t)stamp.seen, "nonce", stamp.nonce);
    set_text(values, "best", best ? best->name : "");
    set_text(values, "order", cart_order_state(visit));
    return show(shop, visit, MHD_HTTP_OK, "home.html", values);
}

static bool read_stamp(const struct visit *visit, struct cart_stamp *stamp)
{
    const char *nonce = web_field(visit->exchange, "nonce");
    stamp->seen = strtol(web_field(visit->exchange, "seen"), NULL, 10);
    return snprintf(stamp->nonce, sizeof(stamp->nonce), "%s", nonce) == CART_NONCE_SIZE - 1;
}

static enum hf_status change_cart(const struct shop *shop, struct visit *visit, int delta)
{
    const struct product *product = catalog_find(web_field(visit->exchange, "product"));
    struct cart_stamp stamp;
    if (!product || !read_stamp(visit, &stamp))
        return notice(shop, visit, MHD_HTTP_BAD_REQUEST, "That form makes no sense",
                      "It needs a product that we sell, and its page's nonce.");

    enum hf_status status = cart_change(visit, product, delta, &stamp);
    if (status == HF_CONFLICT)
        return notice(shop, visit, MHD_HTTP_CONFLICT, "That page is out of date",
                      "Your cart has changed a lot since then, so we left it as it is.");
    if (status == HF_TOO_LARGE)
        return notice(shop, visit, MHD_HTTP_CONFLICT, "That would sink the boat",
                      "Your cart holds as many of those as it can.");
    return redirect_if_ok(visit, status, "/");
}

static enum hf_status post_add(const struct shop *shop, struct visit *visit)
{
    return change_cart(shop, visit, 1);
}

static enum hf_status post_remove(const struct shop *shop, struct visit *visit)
{
    return change_cart(shop, visit, -1);
}

static enum hf_status post_checkout(const struct shop *shop, struct visit *visit)
{
    struct cart_stamp stamp;
    if (!read_stamp(visit, &stamp))
        return notice(shop, visit, MHD_HTTP_BAD_REQUEST, "That form makes no sense",
                      "It needs its page's nonce.");

    enum hf_status status = limit_checkout(visit);
    if (status == HF_OK)
        status = cart_check_out(visit, &stamp);
    if (status == HF_CONFLICT)
        return notice(shop, visit, MHD_HTTP_CONFLICT, "That page is out of date",
                      "Your cart has changed since then, so we have not placed this order.");
    if (status == HF_FULL)
        return notice(shop, visit, MHD_HTTP_SERVICE_UNAVAILABLE, "Our order book is full",
                      "Your cart is as you left it. Please try again later.");
    return redirect_if_ok(visit, status, "/");
}

/* ---- Logging in and out ---- */

static enum hf_status show_login(const struct shop *shop, struct visit *visit, unsigned status,
                                 const char *problem)
{
    json_t *values = json_pack("{ss, ss}", "title", "Log in", "problem", problem);
    set_text(values, "name", web_field(visit->exchange, "name"));
    return show(shop, visit, status, "login.html", values);
}

static enum hf_status get_login(const struct shop *shop, struct visit *visit)
{
    if (*visit_user(visit))
        return redirect_if_ok(visit, HF_OK, "/");
    return show_login(shop, visit, MHD_HTTP_OK, "");
}

static enum hf_status post_login(const struct shop *shop, struct visit *visit)
{
    char name[ACCOUNT_NAME_SIZE];
    const char *password = web_field(visit->exchange, "password");
    if (*visit_user(visit))
        return notice(shop, visit, MHD_HTTP_CONFLICT, "You are logged in", "Log out first.");
    if (!account_name(web_field(visit->exchange, "name"), name))
        return show_login(shop, visit, MHD_HTTP_BAD_REQUEST,
                          "A name has up to 32 of a-z, 0-9 and . - _ @");
    if (strlen(password) < MIN_PASSWORD_SIZE)
        return show_login(shop, visit, MHD_HTTP_BAD_REQUEST,
                          "A password has at least 8 characters.");

    bool matches = false;
    enum hf_status status = limit_login(visit, name);
    if (status == HF_OK)
        status = account_check(shop->store, shop->hashing, name, password, &matches, &visit->error);
    if (status != HF_OK)
        return status;
    if (!matches)
        return show_login(shop, visit, MHD_HTTP_FORBIDDEN, "That name has another password.");
    return redirect_if_ok(visit, visit_log_in(visit, name), "/");
}

static enum hf_status post_logout(const struct shop *shop, struct visit *visit)
{
    (void)shop;
    return redirect_if_ok(visit, visit_log_out(visit), "/");
}

static enum hf_status post_logout_everywhere(const struct shop *shop, struct visit *visit)
{
    (void)shop;
    return redirect_if_ok(visit, visit_log_out_everywhere(visit), "/");
}

/* ---- Devices ---- */

/* A handle can go in a page: it lets its user revoke the session, and lets nobody use it. */
static json_t *describe_device(const struct hf_session *device, const struct hf_session *current)
{
    char since[32];
    struct tm parts;
    time_t created = (time_t)(device->created_ms / 1000);
    strftime(since, sizeof(since), "%d %b, %H:%M UTC", gmtime_r(&created, &parts));
    json_t *values = json_pack("{ss, ss, sb}", "handle", device->handle, "since", since, "current",
                               strcmp(device->handle, current->handle) == 0);
    set_text(values, "agent", session_text(device, VISIT_AGENT_FIELD));
    return values;
}

static enum hf_status get_devices(const struct shop *shop, struct visit *visit)
{
    struct hf_slice field = hf_text(VISIT_AGENT_FIELD);
    struct hf_session_list *list;
    enum hf_status status =
        hf_session_list(shop->store, visit->session->user, &field, 1, NULL, &list, &visit->error);
    if (status != HF_OK)
        return status;
    json_t *devices = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(devices, describe_device(list->at[i], visit->session));
    hf_session_list_free(list);
    return show(shop, visit, MHD_HTTP_OK, "devices.html",
                json_pack("{ss, so}", "title", "My devices", "devices", devices));
}

static enum hf_status post_revoke(const struct shop *shop, struct visit *visit)
{
    struct hf_slice handle = hf_text(web_field(visit->exchange, "handle"));
    enum hf_status status =
        hf_session_revoke(shop->store, visit->session->user, handle, NULL, &visit->error);
    return redirect_if_ok(visit, status == HF_NOT_FOUND ? HF_OK : status, "/devices");
}

/* ---- Routes ---- */

enum need {
    NEEDS_NOTHING,
    NEEDS_SESSION,
    NEEDS_USER
};

static const struct route {
    bool post;
    enum need need;
    const char *path;
    page_handler *handler;
} routes[] = {
    {false, NEEDS_SESSION, "/", get_home},
    {true, NEEDS_SESSION, "/cart/add", post_add},
    {true, NEEDS_SESSION, "/cart/remove", post_remove},
    {true, NEEDS_USER, "/checkout", post_checkout},
    {false, NEEDS_SESSION, "/login", get_login},
    {true, NEEDS_NOTHING, "/login", post_login},
    {true, NEEDS_NOTHING, "/logout", post_logout},
    {true, NEEDS_USER, "/logout-everywhere", post_logout_everywhere},
    {false, NEEDS_USER, "/devices", get_devices},
    {true, NEEDS_USER, "/devices/revoke", post_revoke},
};

static const struct route *find_route(const struct web_exchange *exchange)
{
    for (size_t i = 0; i < sizeof(routes) / sizeof(routes[0]); i++)
        if (routes[i].post == web_is_post(exchange) &&
            strcmp(routes[i].path, web_path(exchange)) == 0)
            return &routes[i];
    return NULL;
}

/* The id may have been rotated by a login in another tab, after this request left. A new cookie now
 * would overwrite the one from that login, so the browser comes back with what it has by then. */
static enum hf_status ask_again(struct visit *visit, const struct route *route)
{
    char target[64];
    snprintf(target, sizeof(target), "%s?again", route->path);
    return redirect_if_ok(visit, HF_OK, target);
}

static enum hf_status welcome(struct visit *visit)
{
    enum hf_status status = limit_new_session(visit);
    return status == HF_OK ? visit_start(visit) : status;
}

/* Every check is made here, so that no handler can forget one. */
static enum hf_status follow_route(const struct shop *shop, struct visit *visit)
{
    const struct route *route = find_route(visit->exchange);
    if (!route)
        return notice(shop, visit, MHD_HTTP_NOT_FOUND, "Lost at sea", "There is no such page.");
    if (route->post && !visit_form_has_token(visit))
        return notice(shop, visit, MHD_HTTP_FORBIDDEN, "That form is not from this session",
                      "Nothing has changed. Go back to the shop, with cookies allowed.");

    enum hf_status status = visit_load(visit);
    if (status == HF_NOT_FOUND && !route->post && *visit->id.text &&
        !web_has_query(visit->exchange))
        return ask_again(visit, route);
    if (status == HF_NOT_FOUND && !route->post)
        status = welcome(visit);
    if (status != HF_OK && !(status == HF_NOT_FOUND && route->need == NEEDS_NOTHING))
        return status;
    if (route->need == NEEDS_USER && !*visit_user(visit))
        return redirect_if_ok(visit, HF_OK, "/login");
    return route->handler(shop, visit);
}

/* These need no session. Nor does health: without holdfast, no other app server would do better. */
static bool serve_file(struct web_exchange *exchange)
{
    const char *path = web_path(exchange), *extension = strrchr(path, '.');
    const char *text = *path ? asset_text(path + 1) : NULL;
    if (strcmp(path, "/healthz") == 0)
        web_reply(exchange, MHD_HTTP_OK, "text/plain", "ok\n");
    else if (text && extension && strcmp(extension, ".css") == 0)
        web_reply(exchange, MHD_HTTP_OK, "text/css", text);
    else if (text && extension && strcmp(extension, ".svg") == 0)
        web_reply(exchange, MHD_HTTP_OK, "image/svg+xml", text);
    else
        return false;
    return true;
}

void pages_serve(void *context, struct web_exchange *exchange)
{
    const struct shop *shop = context;
    if (serve_file(exchange))
        return;

    struct visit visit;
    visit_begin(&visit, shop->store, exchange);
    enum hf_status status = follow_route(shop, &visit);
    if (status == HF_NOT_FOUND) {
        notice(shop, &visit, MHD_HTTP_FORBIDDEN, "Your session has ended",
               "It timed out, or it was logged out.");
    } else if (*visit.retry_after) {
        notice(shop, &visit, MHD_HTTP_TOO_MANY_REQUESTS, "Steady as she goes",
               "That was more than we allow in so short a time. Please try again later.");
        web_add_header(exchange, "Retry-After", visit.retry_after);
    } else if (status != HF_OK) {
        fprintf(stderr, "%s: %s\n", web_path(exchange), visit.error.message); /* A route's path. */
        notice(shop, &visit, MHD_HTTP_SERVICE_UNAVAILABLE, "Hold fast a moment",
               "We cannot reach your session just now. Reload this page before you go "
               "elsewhere, and your login and your cart carry on.");
        web_add_header(exchange, "Retry-After", "1");
    }
    visit_end(&visit);
}
