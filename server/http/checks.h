/* The three health checks. Each returns why it fails, in static words, or NULL if it passes.
 * Private to this folder. Threads: any. */
#pragma once

#include "server/http/bulletin.h"

const char *hf_check_live(const struct hf_http_bulletin *bulletin, uint64_t now_us);
const char *hf_check_ready(const struct hf_http_bulletin *bulletin, uint64_t now_us);
const char *hf_check_primary(const struct hf_http_bulletin *bulletin, uint64_t now_us);

/* Whether the bulletin is too old to go by. */
bool hf_check_is_stuck(const struct hf_http_bulletin *bulletin, uint64_t now_us);
