/* The read-only port of --http (docs/monitoring.md). A thread of its own answers from what the loop
 * last published, so it can report a loop that is stuck, and none of its clients holds the loop up.
 * Threads: the loop's makes every call. All but the first accept NULL. */
#pragma once

#include "server/front/front.h"

struct hf_http;

/* *opened is NULL without --http, and after a failure. `config` must outlive it. Blocks while it
 * looks up the address. */
enum hf_status hf_http_open(const struct hf_config *config, struct hf_http **opened,
                            struct hf_error *err);
void hf_http_close(struct hf_http *http);

/* Call in every pass, once the front has served. Returns when the next is due. */
uint64_t hf_http_publish(struct hf_http *http, struct hf_front *front, uint64_t now_us);

/* Says that the loop makes no passes for now, and why, in static words. */
void hf_http_withdraw(struct hf_http *http, const char *reason);
