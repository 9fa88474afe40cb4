holdfast_test(test_lost_file SOURCES test_lost_file.c USES holdfast_repair)
