/* MULTI to EXEC, on the member that the client is connected to.
 *
 * That member queues the commands, and EXEC hands them on as one request. The few that only it can
 * run, such as CLIENT SETNAME, must not happen if the transaction is aborted: they are its own
 * steps, which it runs when the primary's reply arrives. That reply has a gap for each of theirs.
 * Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

/* For hf_command_receive(). The first follows an error from hf_command_admit(). */
void hf_transaction_on_refusal(struct hf_call *call);
void hf_transaction_queue(const struct hf_command *command, struct hf_call *call);

/* Drops the queue and the watches. */
void hf_transaction_discard(struct hf_transaction *transaction);

/* Whether an EXEC was handed on that has own steps or watches. The connection must then take no
 * more commands until it has given the reply to hf_transaction_finish(), which writes the one for
 * the client. */
static inline bool hf_transaction_is_unfinished(const struct hf_transaction *transaction)
{
    return !transaction->is_open &&
           (transaction->has_spent_watches || hf_buffer_size(&transaction->own_steps) > 0);
}

void hf_transaction_finish(struct hf_call *call, struct hf_slice primary_reply);
