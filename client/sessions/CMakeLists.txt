holdfast_layer(holdfast_client_sessions
  SOURCES blocking.c end.c events.c issue.c locks.c read.c request.c update.c
  USES holdfast_calls)
