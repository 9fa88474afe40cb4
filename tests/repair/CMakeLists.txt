holdfast_test(test_lost_file SOURCES test_lost_file.c USES holdfast_repair)
holdfast_test(test_lost_collections SOURCES test_lost_collections.c
  USES holdfast_repair storage_rig)
holdfast_test(test_lost_shelves SOURCES test_lost_shelves.c
  USES holdfast_repair test_sessions_support)
