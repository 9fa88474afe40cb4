holdfast_layer(holdfast_bench
  SOURCES load/resp.c
  USES holdfast_load)

add_executable(holdfast-load load/main.c)
target_link_libraries(holdfast-load PRIVATE holdfast_bench)

add_subdirectory(round_trip)
