holdfast_test(test_front_waiters SOURCES test_waiters.c USES holdfast_front)
holdfast_test(test_front_native SOURCES test_native.c USES holdfast_front)
holdfast_test(test_front_shedder SOURCES test_shedder.c USES holdfast_front)
holdfast_test(test_front_arrivals SOURCES test_arrivals.c USES holdfast_front)
