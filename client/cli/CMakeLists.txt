# The tool sees only the library's public header. But the import makes ops of its own, which
# libholdfast.a does not allow, so the tool links the library's layers.
holdfast_layer(holdfast_cli
  SOURCES arguments.c bench.c check.c data.c encoding.c events.c force.c group.c help.c import.c
          locks.c lost.c readers.c session_output.c session_table.c sessions.c stop.c table.c
          users.c
  USES $<LINK_ONLY:holdfast_calls> $<LINK_ONLY:holdfast_client_sessions> holdfast_import
       holdfast_load holdfast_base holdfast_proto PkgConfig::jansson)

add_executable(holdfast main.c)
target_link_libraries(holdfast PRIVATE holdfast_cli)
