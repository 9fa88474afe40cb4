holdfast_layer(client_mock
  SOURCES driver.c mock.c
  USES holdfast_compute holdfast_client_queues holdfast_client_sessions holdfast_calls
       holdfast_client test_support)

foreach(name admin answers arguments async process retries routing url wire)
  holdfast_test(test_client_${name} SOURCES test_${name}.c USES client_mock)
endforeach()

# These need a running group, so tests/system/test_library*.py run them, not ctest.
add_executable(client_live live.c)
target_link_libraries(client_live PRIVATE holdfast_shared test_support)
add_executable(client_puppet puppet.c)
target_link_libraries(client_puppet PRIVATE client_mock)
set_target_properties(client_live client_puppet PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_subdirectory(services)
