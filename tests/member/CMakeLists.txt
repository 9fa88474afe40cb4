holdfast_test(test_member_pace SOURCES test_pace.c USES holdfast_member)
