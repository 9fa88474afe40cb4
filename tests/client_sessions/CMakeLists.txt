holdfast_layer(client_sessions_scripted
  SOURCES scripted.c
  USES holdfast_client_sessions client_mock)

foreach(name replies requests)
  holdfast_test(test_client_sessions_${name} SOURCES test_${name}.c USES client_sessions_scripted)
endforeach()

# Needs a running group, so tests/system/test_tool_library.py runs it, not ctest.
holdfast_layer(client_sessions_caller
  SOURCES caller.c
  USES holdfast_shared test_support PkgConfig::uv)
add_executable(client_sessions_live live.c live_cache.c live_failover.c)
set_target_properties(client_sessions_live PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(client_sessions_live PRIVATE client_sessions_caller Threads::Threads)
