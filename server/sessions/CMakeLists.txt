holdfast_layer(holdfast_sessions
  SOURCES describe.c ending.c feed.c fields.c format.c handle.c locks.c record.c roster.c sessions.c
          users.c
  USES holdfast_storage)
