/* Where the loop leaves its bulletin for the HTTP thread. Private to this folder.
 * Threads: any may read; the other calls are the loop's. */
#pragma once

#include <pthread.h>

#include "server/front/front.h"
#include "server/http/bulletin.h"

struct hf_noticeboard {
    struct hf_http_bulletin draft; /* The loop's own. */
    uint64_t due_us;
    pthread_mutex_t mutex;
    struct hf_http_bulletin posted;
};

void hf_noticeboard_init(struct hf_noticeboard *board, const struct hf_config *config);
void hf_noticeboard_free(struct hf_noticeboard *board);

/* As hf_http_publish() and hf_http_withdraw(). */
uint64_t hf_noticeboard_post(struct hf_noticeboard *board, struct hf_front *front, uint64_t now_us);
void hf_noticeboard_clear(struct hf_noticeboard *board, const char *reason);

void hf_noticeboard_read(struct hf_noticeboard *board, struct hf_http_bulletin *bulletin);
