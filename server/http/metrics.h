/* A bulletin in Prometheus's text format. Private to this folder. Threads: any. */
#pragma once

#include "server/http/bulletin.h"

void hf_metrics_put(struct hf_buffer *out, const struct hf_http_bulletin *bulletin,
                    uint64_t now_us);
