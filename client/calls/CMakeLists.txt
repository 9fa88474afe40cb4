holdfast_layer(holdfast_calls
  SOURCES admin.c batch.c check.c keys.c limits.c members.c operation.c scan.c slowlog.c spaces.c users.c
  USES holdfast_op)
