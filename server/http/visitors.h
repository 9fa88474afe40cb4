/* The HTTP port's connections. Past the limit, the one that has gone longest without an answer
 * gives way, so a crowd of slow clients cannot keep a health check out and get the member killed.
 * Private to this folder. Threads: the HTTP thread. */
#pragma once

#include <microhttpd.h>

#include "base/list.h"

enum {
    HF_VISITOR_LIMIT = 64
};

/* Starts with hf_list_init() and a count of 0. */
struct hf_visitors {
    struct hf_list staying; /* Longest without an answer first. */
    size_t count;
};

/* For MHD_OPTION_NOTIFY_CONNECTION, with a struct hf_visitors. */
void hf_visitors_on_change(void *context, struct MHD_Connection *connection, void **own,
                           enum MHD_ConnectionNotificationCode change);

void hf_visitors_note_answer(struct hf_visitors *visitors, struct MHD_Connection *connection);
