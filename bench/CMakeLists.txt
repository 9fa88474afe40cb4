holdfast_layer(holdfast_bench
  SOURCES load/histogram.c load/ids.c load/load.c load/reply.c load/workload.c
  USES holdfast_base holdfast_proto PkgConfig::xxhash)

add_executable(holdfast-load load/main.c)
target_link_libraries(holdfast-load PRIVATE holdfast_bench)

add_subdirectory(round_trip)
