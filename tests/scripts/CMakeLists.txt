add_library(test_scripts_host STATIC host.c)
target_link_libraries(test_scripts_host PUBLIC test_support holdfast_scripts)

foreach(name environment limits values)
  holdfast_test(test_scripts_${name} SOURCES test_${name}.c USES test_scripts_host)
endforeach()
