holdfast_layer(holdfast_client_queues
  SOURCES blocking.c put.c request.c take.c upkeep.c
  USES holdfast_calls)
