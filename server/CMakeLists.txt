holdfast_layer(holdfast_server SOURCES departure.c renewal.c server.c supervisor.c watchdog.c USES PkgConfig::systemd holdfast_front holdfast_http)

add_executable(holdfast-server main.c)
target_link_libraries(holdfast-server PRIVATE holdfast_server)
