holdfast_layer(holdfast_commands
  SOURCES batch.c call.c changes.c command.c connection.c counters.c cursors.c deadline.c
          element_scan.c elements.c expiry.c glob.c hashes.c import.c info.c keys.c locks.c login.c
          moves.c objects.c reply.c samples.c scan.c session_call.c session_edit.c
          session_events.c session_life.c session_read.c set_algebra.c sets.c settings.c steps.c
          strings.c table.c version_text.c versions.c
          script_host.c script_shelf.c scripts.c
  USES holdfast_base holdfast_proto holdfast_scripts holdfast_sessions holdfast_storage)
