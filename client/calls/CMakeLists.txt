holdfast_layer(holdfast_calls
  SOURCES admin.c batch.c keys.c members.c operation.c scan.c
  USES holdfast_op)
