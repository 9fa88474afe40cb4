# The tool sees only the library's public header.
holdfast_layer(holdfast_cli
  SOURCES arguments.c check.c data.c encoding.c events.c force.c group.c help.c locks.c lost.c
          readers.c
          session_output.c session_table.c sessions.c table.c users.c
  USES holdfast_static holdfast_base holdfast_proto PkgConfig::jansson)

add_executable(holdfast main.c)
target_link_libraries(holdfast PRIVATE holdfast_cli)
