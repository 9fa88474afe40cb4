/* The log's lines of who has run which command. Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

/* For a command that has succeeded, and whose row has `is_audited`. A write may yet be undone, so
 * its line waits in the transaction. */
void hf_audit_call(const struct hf_command *command, const struct hf_call *call);

/* Logs the lines of a write and of its steps, once nothing more can undo them. */
void hf_audit_write(const struct hf_call *call);
