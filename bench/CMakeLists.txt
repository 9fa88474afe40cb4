pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)

holdfast_layer(holdfast_bench
  SOURCES load/etcd.c load/resp.c
  USES holdfast_load PkgConfig::nghttp2)

add_executable(holdfast-load load/main.c)
target_link_libraries(holdfast-load PRIVATE holdfast_bench)

add_subdirectory(round_trip)
