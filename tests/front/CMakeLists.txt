holdfast_test(test_front_waiters SOURCES test_waiters.c USES holdfast_front)
