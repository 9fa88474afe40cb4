holdfast_layer(test_sessions_support SOURCES support.c USES test_commands_fixture)
foreach(topic life fields users feed locks formats model)
  holdfast_test(test_sessions_${topic} SOURCES test_${topic}.c USES test_sessions_support)
endforeach()
