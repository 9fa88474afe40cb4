# It calls the shared library, as most applications do.
holdfast_layer(holdfast_bare SOURCES bare.c USES holdfast_base holdfast_proto)

add_executable(holdfast-round-trip main.c)
target_link_libraries(holdfast-round-trip PRIVATE holdfast_bare holdfast_shared)

add_executable(holdfast-floor floor.c)
target_link_libraries(holdfast-floor PRIVATE holdfast_base)
