/* Whether a connection's request is begun, or refused because it is excess or its deadline has
 * passed; and what the connection tells the shedder. Threads: the loop's. */
#pragma once

#include "server/front/connection.h"

/* The two ends of the connection's turn. */
void hf_admission_begin_turn(struct hf_connection *connection);
void hf_admission_end_turn(struct hf_connection *connection);

/* In between: it has taken so many requests for the primary. */
void hf_admission_note_work(struct hf_connection *connection, size_t count, uint64_t spent_us);

/* For a request that the primary would run. Returns false if it has answered it instead. */
bool hf_admission_allows(struct hf_connection *connection, const struct hf_ticket *ticket,
                         const struct hf_request *request, struct hf_arena *arena);
