add_library(simulator STATIC actions.c branch.c chaos.c checks.c client.c disk.c faults.c
                             group_checks.c history.c member.c mischief.c network.c operator.c
                             recovery.c sim.c totals.c trace.c vote_checks.c)
target_link_libraries(simulator PUBLIC holdfast_core)

add_executable(holdfast-sim main.c)
set_target_properties(holdfast-sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(holdfast-sim PRIVATE simulator)
if(HOLDFAST_SANITIZE)
  set(seed_count 200)
else()
  set(seed_count 1000)
endif()
add_test(NAME test_sim_random_runs COMMAND holdfast-sim --seeds ${seed_count})
set_tests_properties(test_sim_random_runs PROPERTIES TIMEOUT 300)

add_library(sim_story STATIC story.c)
target_link_libraries(sim_story PUBLIC simulator test_support)
foreach(topic failover force group health manual membership messages pace pairs reshaping seeds
              switchover time)
  holdfast_test(test_sim_${topic} SOURCES test_${topic}.c USES sim_story)
endforeach()

holdfast_test(test_sim_causes SOURCES test_causes.c USES sim_story holdfast_member)
target_link_options(test_sim_causes PRIVATE LINKER:--wrap=hf_replica_step)
