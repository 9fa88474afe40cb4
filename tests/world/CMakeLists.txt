add_library(world_server_main OBJECT ${PROJECT_SOURCE_DIR}/server/main.c)
target_compile_definitions(world_server_main PRIVATE main=server_main)
target_compile_options(world_server_main PRIVATE -include ${CMAKE_CURRENT_SOURCE_DIR}/os/server_main.h)
target_link_libraries(world_server_main PUBLIC $<TARGET_PROPERTY:holdfast-server,LINK_LIBRARIES>)

add_executable(holdfast-world
  client.c connection.c faults.c history.c main.c members.c operator.c orders.c run.c totals.c
  watch.c workers.c
  os/disk.c os/fiber.c os/files.c os/heap.c os/listings.c os/lmdb.c os/loop.c os/machine.c os/network.c os/os.c os/real_only.c
  os/pool.c os/tcp.c os/threads.c)
set_target_properties(holdfast-world PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_include_directories(holdfast-world PRIVATE .)
target_link_libraries(holdfast-world PRIVATE world_server_main)
foreach(name malloc calloc realloc free hf_member_end_pass hf_member_free hf_watchdog_set
             hf_watchdog_follow
             hf_audit_before_opening hf_crash_watch)
  target_link_options(holdfast-world PRIVATE LINKER:--wrap=${name})
endforeach()

# scripts/seeds optimises at link time, which must see neither a switch of stacks nor malloc().
# Nor may it see both ends of a call that is wrapped, or --wrap misses the call.
set_source_files_properties(os/fiber.c os/heap.c PROPERTIES COMPILE_OPTIONS -fno-lto)
target_compile_options(world_server_main PRIVATE -fno-lto)
if(CMAKE_C_FLAGS MATCHES -flto)
  target_compile_options(holdfast_server PRIVATE -fno-lto)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/server/storage/audit.c
    DIRECTORY ${PROJECT_SOURCE_DIR}/server/storage PROPERTIES COMPILE_OPTIONS -fno-lto)
endif()

if(HOLDFAST_SANITIZE)
  add_test(NAME test_world_random_runs COMMAND holdfast-world --seeds 150)
else()
  add_test(NAME test_world_random_runs COMMAND holdfast-world --seeds 2000 --every-fault)
endif()
set_tests_properties(test_world_random_runs PROPERTIES TIMEOUT 300)
