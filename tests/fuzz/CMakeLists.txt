holdfast_layer(fuzz_targets
  SOURCES backup.c commands.c copies.c copy_in.c core.c effects.c entries.c files.c frames.c
          handshake.c import.c join.c json_lines.c log.c lost.c native.c pages.c records.c replies.c
          requests.c resp.c restore.c scripts.c store.c tallies.c target.c text.c url.c
  USES holdfast_server holdfast_cli holdfast_import holdfast_client test_commands_fixture
       PkgConfig::xxhash)

holdfast_test(test_fuzz_seeds SOURCES test_seeds.c USES fuzz_targets)

# Every build compiles this, but only Clang has libFuzzer to link it with.
add_library(fuzz_main OBJECT main.c)
target_link_libraries(fuzz_main PUBLIC fuzz_targets)
if(HOLDFAST_FUZZ)
  add_executable(holdfast-fuzz)
  target_link_libraries(holdfast-fuzz PRIVATE fuzz_main)
  target_link_options(holdfast-fuzz PRIVATE -fsanitize=fuzzer)
endif()
