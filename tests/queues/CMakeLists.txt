holdfast_layer(test_queues_support SOURCES support.c USES test_sessions_support)
foreach(topic atomic delivery input model timetable)
  holdfast_test(test_queues_${topic} SOURCES test_${topic}.c USES test_queues_support)
endforeach()
