holdfast_test(test_bench_timing SOURCES test_timing.c USES holdfast_load)
