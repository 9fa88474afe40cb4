foreach(topic commands models)
  holdfast_test(test_limits_${topic} SOURCES test_${topic}.c USES test_commands_fixture)
endforeach()
