holdfast_layer(holdfast_calls
  SOURCES admin.c batch.c check.c keys.c members.c operation.c scan.c
  USES holdfast_op)
