holdfast_layer(holdfast_server SOURCES server.c watchdog.c USES holdfast_front)

add_executable(holdfast-server main.c)
target_link_libraries(holdfast-server PRIVATE holdfast_server)
