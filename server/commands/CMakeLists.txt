holdfast_layer(holdfast_commands
  SOURCES arguments.c audience.c batch.c call.c catalogue.c changes.c clients.c command.c connection.c
          counters.c cursors.c deadline.c element_scan.c elements.c events.c exec.c expiry.c
          floats.c glob.c hashes.c import.c info.c keys.c locks.c login.c moves.c objects.c
          publish.c random_key.c reply.c samples.c scan.c script_host.c script_shelf.c scripts.c
          sentinel.c session_call.c session_edit.c session_events.c session_life.c session_read.c
          set_algebra.c sets.c settings.c slowlog.c steps.c strings.c subscribe.c table.c transaction.c
          urgency.c version_text.c versions.c wait.c watches.c words.c
  USES holdfast_base holdfast_proto holdfast_scripts holdfast_sessions holdfast_storage)

foreach(folder limits queues spaces users)
  add_subdirectory(${folder})
endforeach()
