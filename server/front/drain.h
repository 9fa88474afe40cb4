/* Seeing off the clients of a member that is about to exit. No connection is closed between running
 * a request and sending its reply, so a request that gets no reply has not run. The exception is
 * one that was asked to wait, which is withdrawn. Threads: the loop's. */
#pragma once

#include "server/front/port.h"

/* Stops listening, and closes each connection that is quiet and has nothing unanswered. Under
 * `takes_no_more` the others get the replies that are due to them, and then their end. Call after
 * each pass. Returns how many are left. */
size_t hf_drain(struct hf_port *port, bool takes_no_more, uint64_t now_us);
