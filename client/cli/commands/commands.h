/* The commands, and families of commands, that the first word can name. */
#pragma once

#include "client/cli/tool.h"

extern const struct command get_command, set_command, del_command, incr_command, ttl_command,
    scan_command;
extern const struct command session_command;
extern const struct command lock_command;
extern const struct command space_command;
extern const struct command limit_command;
extern const struct command queue_command;
extern const struct command status_command, failover_command, failover_mode_command,
    replication_command, member_command;
extern const struct command user_command;
extern const struct command check_command;
extern const struct command slowlog_command;
extern const struct command init_command;
extern const struct command lost_command;
extern const struct command backup_command, restore_command;
extern const struct command export_command, import_command;
extern const struct command bench_command;

/* All of them, in the order of the help, and then NULL. */
extern const struct command *const all_commands[];
