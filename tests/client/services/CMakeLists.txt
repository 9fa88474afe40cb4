# Spaces, limits, queues and get-or-compute.
foreach(name compute replies)
  holdfast_test(test_client_services_${name} SOURCES test_${name}.c USES client_sessions_scripted)
endforeach()

# Needs a running group, so tests/system/test_library_services.py runs it, not ctest.
add_executable(client_services_live live.c live_compute.c live_flood.c live_queues.c)
set_target_properties(client_services_live PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(client_services_live PRIVATE client_sessions_caller Threads::Threads)
