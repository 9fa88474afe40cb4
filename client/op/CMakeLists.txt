holdfast_layer(holdfast_op
  SOURCES decoders.c op.c options.c result.c values.c version.c
  USES holdfast_base holdfast_proto holdfast_resilience)
target_include_directories(holdfast_op PUBLIC ../include)
