#include "server/http/routes.h"

#include <microhttpd.h>

#include "server/http/assets.h"
#include "server/http/checks.h"
#include "server/http/metrics.h"
#include "server/http/overview.h"

#define PLAIN "text/plain; charset=utf-8"

/* Each has one of the last three. */
static const struct route {
    const char *path;
    const char *content_type;
    const char *(*check)(const struct hf_http_bulletin *bulletin, uint64_t now_us);
    void (*put)(struct hf_buffer *out, const struct hf_http_bulletin *bulletin, uint64_t now_us);
    const char *asset;
} routes[] = {
    {"/livez", PLAIN, .check = hf_check_live},
    {"/readyz", PLAIN, .check = hf_check_ready},
    {"/primary", PLAIN, .check = hf_check_primary},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", .put = hf_metrics_put},
    {"/status.json", "application/json", .put = hf_overview_put},
    {"/", "text/html; charset=utf-8", .asset = hf_page_html},
    {"/status.css", "text/css; charset=utf-8", .asset = hf_page_css},
    {"/status.js", "text/javascript; charset=utf-8", .asset = hf_page_js},
    {"/status.svg", "image/svg+xml", .asset = hf_page_svg},
};

static struct hf_http_answer one_line(unsigned status, const char *line)
{
    struct hf_http_answer answer = {.status = status, .content_type = PLAIN};
    hf_buffer_printf(&answer.body, "%s\n", line);
    return answer;
}

static struct hf_http_answer follow(const struct route *route,
                                    const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    if (route->check != NULL) {
        const char *failure = route->check(bulletin, now_us);
        return failure == NULL ? one_line(MHD_HTTP_OK, "ok")
                               : one_line(MHD_HTTP_SERVICE_UNAVAILABLE, failure);
    }
    struct hf_http_answer answer = {.status = MHD_HTTP_OK, .content_type = route->content_type};
    if (route->put != NULL)
        route->put(&answer.body, bulletin, now_us);
    else
        hf_buffer_append(&answer.body, hf_slice_of_text(route->asset));
    return answer;
}

struct hf_http_answer hf_http_route(const char *method, const char *path,
                                    const struct hf_http_bulletin *bulletin, uint64_t now_us)
{
    /* HAProxy checks with OPTIONS unless it is told otherwise. */
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0 && strcmp(method, "OPTIONS") != 0)
        return one_line(MHD_HTTP_METHOD_NOT_ALLOWED, "this port is read-only: use GET");
    for (size_t i = 0; i < HF_COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0)
            return follow(&routes[i], bulletin, now_us);
    }
    return one_line(MHD_HTTP_NOT_FOUND,
                    "no such page: try /, /metrics, /livez, /readyz or /primary");
}
