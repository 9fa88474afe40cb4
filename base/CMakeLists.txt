holdfast_layer(holdfast_base
  SOURCES address.c arena.c buffer.c check.c clock.c draft.c error.c file.c hex.c log.c memory.c
          parse.c plural.c random.c secret.c slabs.c timings.c tls.c tls_stream.c
  USES PkgConfig::ssl PkgConfig::crypto Threads::Threads)
target_include_directories(holdfast_base PUBLIC include)

# Apart from the rest, so that the client library does not link libuv.
add_library(holdfast_socket STATIC socket.c)
target_link_libraries(holdfast_socket PUBLIC holdfast_base PkgConfig::uv)
