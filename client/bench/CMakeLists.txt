# The engine of `holdfast bench` and of holdfast-load, which adds other systems' protocols.
holdfast_layer(holdfast_load
  SOURCES histogram.c ids.c load.c native.c schedule.c workload.c
  USES holdfast_base holdfast_proto)
target_link_libraries(holdfast_load PRIVATE holdfast_client PkgConfig::xxhash m)
