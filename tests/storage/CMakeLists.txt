holdfast_layer(storage_rig SOURCES elements.c files.c model.c rig.c
  USES holdfast_storage test_support)

foreach(name audit cache checkpoint collections copy crash damage model page_cache restore room
             sizes table txn)
  holdfast_test(test_storage_${name} SOURCES test_${name}.c USES storage_rig)
endforeach()
