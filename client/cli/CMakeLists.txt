# The tool sees only the library's public header. But the import makes ops of its own, which
# libholdfast.a does not allow, so the tool links the library's layers.
holdfast_layer(holdfast_cli
  SOURCES arguments.c columns.c encoding.c help.c lines.c readers.c stop.c units.c
          commands/accounts.c
          commands/bench.c commands/check.c commands/commands.c commands/data.c commands/events.c
          commands/force.c commands/group.c commands/group_output.c commands/import.c
          commands/limits.c commands/locks.c commands/lost.c commands/messages.c commands/queues.c
          commands/session_output.c commands/sessions.c commands/slowlog.c
          commands/status.c commands/status_text.c commands/spaces.c commands/user_sessions.c
          progress.c records.c commands/backup.c commands/export.c commands/import_file.c
          commands/init.c init/authority.c init/folder.c init/plan.c init/texts.c
  USES $<LINK_ONLY:holdfast_calls> $<LINK_ONLY:holdfast_client_sessions>
       $<LINK_ONLY:holdfast_client_queues> holdfast_backup holdfast_import
       holdfast_load holdfast_base holdfast_proto PkgConfig::jansson)

add_executable(holdfast main.c)
target_link_libraries(holdfast PRIVATE holdfast_cli)
