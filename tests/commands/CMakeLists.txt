holdfast_test(test_commands_glob SOURCES test_glob.c USES holdfast_commands)
holdfast_layer(test_commands_fixture SOURCES fixture.c USES holdfast_resp test_support)
foreach(topic collections data handshake scan scripts steps versions)
  holdfast_test(test_commands_${topic} SOURCES test_${topic}.c USES test_commands_fixture)
endforeach()

add_executable(print_command_reference reference.c)
target_link_libraries(print_command_reference PRIVATE holdfast_commands)
set_target_properties(print_command_reference PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_custom_target(command-reference
  COMMAND print_command_reference > ${PROJECT_SOURCE_DIR}/docs/commands.md)
