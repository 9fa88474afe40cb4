holdfast_layer(holdfast_repair
  SOURCES crash.c inspect.c losses.c lost_file.c
  USES holdfast_commands holdfast_config holdfast_queues holdfast_sessions holdfast_storage
       holdfast_wal)
