holdfast_layer(holdfast_compute
  SOURCES compute.c
  USES holdfast_calls holdfast_client_sessions)
