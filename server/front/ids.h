/* Keeps a Redis client's session ids on the member that holds its connection. libholdfast does the
 * same for itself. Threads: any. */
#pragma once

#include "server/front/queue.h"

/* Gives the request words, in `arena`, that have a digest for each id. If the command issues an id,
 * it draws that too, and leaves it in the ticket. */
void hf_conceal_ids(struct hf_request *request, struct hf_ticket *ticket, struct hf_arena *arena);
