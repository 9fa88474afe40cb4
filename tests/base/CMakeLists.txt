foreach(part buffer error file hex parse secret timings)
  holdfast_test(test_base_${part} SOURCES test_${part}.c USES holdfast_base)
endforeach()
