/* The memory that all clients' buffers take together: idle connections give theirs back, and past
 * --max-client-memory those that hold the most are closed. Threads: the loop's. */
#pragma once

#include "server/front/port.h"

/* Call when a connection's buffers may have grown. */
void hf_thrift_count(struct hf_place *place);

/* The same, after its turn. */
void hf_thrift_settle(struct hf_place *place);

bool hf_thrift_is_exceeded(const struct hf_port *port);

/* Call in every pass. It may free any place. */
void hf_thrift_reclaim(struct hf_port *port, uint64_t now_us);
