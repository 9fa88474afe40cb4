#include "client/cli/commands/commands.h"

const struct command *const all_commands[] = {
    &get_command,           &set_command,         &del_command,
    &incr_command,          &ttl_command,         &scan_command,
    &session_command,       &lock_command,        &space_command,
    &limit_command,         &queue_command,       &init_command,
    &status_command,        &slowlog_command,     &failover_command,
    &failover_mode_command, &replication_command, &member_command,
    &user_command,          &check_command,       &lost_command,
    &backup_command,        &restore_command,     &export_command,
    &import_command,        &bench_command,       NULL,
};
