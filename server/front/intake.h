/* What becomes of a connection's command, in either protocol: it is answered on this member, queued
 * in a transaction, or put on the conveyor for the primary. `arena` is scratch space.
 * Threads: the loop's. */
#pragma once

#include "server/front/connection.h"

/* `request` has its words, and any tag; this fills in the rest of it and of `ticket`. If it sets
 * connection->defers, nothing was done, and the command must be given again later. */
void hf_intake_command(struct hf_connection *connection, struct hf_ticket *ticket,
                       struct hf_request *request, uint64_t max_age_ms, struct hf_arena *arena);

/* Answers an EXEC that was left unfinished, once the conveyor has kept the primary's reply. */
void hf_intake_finish_transaction(struct hf_connection *connection, struct hf_arena *arena);

/* Answers with an error, after the replies so far. */
void hf_intake_refuse(struct hf_connection *connection, struct hf_ticket ticket,
                      enum hf_status status, const char *text);
