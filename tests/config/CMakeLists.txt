holdfast_test(test_config SOURCES test_config.c USES holdfast_config)
holdfast_test(test_sources SOURCES test_sources.c USES holdfast_config)
holdfast_test(test_contacts SOURCES test_contacts.c USES holdfast_config)
holdfast_test(test_data_dir SOURCES test_data_dir.c USES holdfast_config)
holdfast_test(test_set_aside SOURCES test_set_aside.c USES holdfast_config)
target_link_options(test_set_aside PRIVATE LINKER:--wrap=fsync,--wrap=remove,--wrap=renameat)

add_executable(print_settings_reference print_reference.c)
target_link_libraries(print_settings_reference PRIVATE holdfast_config)
set_target_properties(print_settings_reference PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_custom_target(settings-reference
  COMMAND print_settings_reference > ${PROJECT_SOURCE_DIR}/docs/settings.md)
