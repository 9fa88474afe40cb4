/* Runs a script for a call: its redis.call()s become steps, and its result the call's reply.
 * Private to this folder. Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"
#include "server/scripts/sandbox.h"

/* The script's host and limit are filled in here. `source` is NULL if the store has it. A script
 * that is stopped gets an error which undoes its changes; the errors that it raises keep them. */
enum hf_script_end hf_script_run(struct hf_call *call, struct hf_sandbox *sandbox,
                                 const struct hf_script *script, const struct hf_slice *source);
