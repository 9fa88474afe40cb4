holdfast_layer(test_spaces_support SOURCES support.c USES test_commands_fixture)
foreach(topic balances eviction hit_rates middleware policies)
  holdfast_test(test_spaces_${topic} SOURCES test_${topic}.c USES test_spaces_support m)
endforeach()
