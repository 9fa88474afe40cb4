holdfast_layer(test_users_support SOURCES support.c USES test_commands_fixture)
foreach(topic accounts logins prefixes roles)
  holdfast_test(test_users_${topic} SOURCES test_${topic}.c USES test_users_support)
endforeach()
