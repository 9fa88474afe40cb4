holdfast_layer(resilience_rig SOURCES rig.c USES holdfast_resilience test_support)

foreach(name breaker cache composition fallback hedging limit random real retry settings shedding
             timeout)
  holdfast_test(test_resilience_${name} SOURCES test_${name}.c USES resilience_rig)
endforeach()
