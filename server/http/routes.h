/* What each request to the HTTP port gets. Private to this folder. Threads: any. */
#pragma once

#include "server/http/bulletin.h"

#define HF_HTTP_METHODS "GET, HEAD, OPTIONS"

struct hf_http_answer {
    unsigned status;
    const char *content_type;
    struct hf_buffer body; /* The caller's. */
};

struct hf_http_answer hf_http_route(const char *method, const char *path,
                                    const struct hf_http_bulletin *bulletin, uint64_t now_us);
