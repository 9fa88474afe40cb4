/* Seeing off the clients of a member that is about to exit. No connection is closed between running
 * a request and sending its reply, so a request that gets no reply has not run. The exception is
 * one that was asked to wait, which is withdrawn. Threads: the loop's. */
#pragma once

#include "server/front/port.h"

/* Stops listening, and closes the connections that stay idle. The others are served a moment
 * longer, and then get the replies that are due to them, and their end. Call after each pass, with
 * the time of the first call. Returns how many are left. */
size_t hf_drain(struct hf_port *port, uint64_t since_us, uint64_t now_us);
