/* What the files of the family `session` share. */
#pragma once

#include "client/cli/tool.h"

extern const struct tool_option option_user;

extern const struct command session_list_command, session_revoke_command, session_end_all_command;
extern const struct command session_events_command;
extern const struct command session_lock_command, session_extend_lock_command,
    session_unlock_command;

/* The first operand. Any text will do: a malformed id is not found, as an unknown one is. */
static inline struct hf_slice id_of(const struct job *job)
{
    return hf_slice_trim(hf_text(job->operands[0]));
}
