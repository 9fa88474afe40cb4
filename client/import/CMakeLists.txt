holdfast_layer(holdfast_import
  SOURCES contents.c export.c fetch.c import.c intake.c keys.c ledger.c mirror.c source.c survey.c
          tally.c target.c url.c watch.c words.c
  USES holdfast_base holdfast_proto)
target_include_directories(holdfast_import PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(holdfast_import PRIVATE holdfast_client PkgConfig::hiredis PkgConfig::lmdb
                      PkgConfig::xxhash)
