pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# Optimising the server again for each test's link would take most of the build's time. GCC's
# objects hold machine code too, and tests link that.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  add_link_options(-fno-lto)
endif()

# holdfast_test(NAME SOURCES file... USES target...): a cmocka program that ctest runs.
function(holdfast_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  target_link_libraries(${name} PRIVATE test_support ${test_USES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

foreach(folder support base proto wal storage scripts commands users sessions spaces limits queues resp
               config repair front http resilience client client_sessions bench fuzz member sim world)
  add_subdirectory(${folder})
endforeach()

# test_install.py builds this outside the tree. The target is here to give clang-tidy its flags.
add_library(consumer_lint OBJECT EXCLUDE_FROM_ALL system/consumer/visit.c)
target_link_libraries(consumer_lint PRIVATE holdfast_shared)
