add_subdirectory(resilience)
add_subdirectory(op)
add_subdirectory(calls)
add_subdirectory(sessions)
add_subdirectory(queues)
add_subdirectory(compute)

holdfast_layer(holdfast_client
  SOURCES async.c blocking.c call.c client.c dialler.c errand.c feed.c link.c pool.c roster.c
          settings.c socket.c tags.c tls_settings.c uplink.c url.c wire.c
  USES holdfast_op holdfast_resilience PkgConfig::uv)

# The layers that libholdfast holds whole. From those below, it takes only what it uses.
set(parts holdfast_op holdfast_calls holdfast_client_sessions holdfast_client_queues
          holdfast_compute holdfast_resilience holdfast_client)

foreach(part ${parts})
  list(APPEND objects $<TARGET_OBJECTS:${part}>)
  get_target_property(folder ${part} SOURCE_DIR)
  get_target_property(files ${part} SOURCES)
  list(TRANSFORM files PREPEND ${folder}/)
  list(APPEND sources ${files})
endforeach()
set(system_libraries PkgConfig::uv PkgConfig::protobuf PkgConfig::ssl PkgConfig::crypto
                     Threads::Threads)

# A call crosses many small files, so they are compiled again and optimised as one, with the helpers
# that every call uses. Doing that to the layers themselves would slow every test's link.
if(HOLDFAST_SANITIZE)
  add_library(holdfast_shared SHARED ${objects})
else()
  add_library(holdfast_shared SHARED ${sources} ../base/arena.c ../base/buffer.c ../base/clock.c
              ../base/memory.c ../proto/frame.c)
  set_target_properties(holdfast_shared PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  target_compile_options(holdfast_shared PRIVATE -fno-plt)
  target_include_directories(holdfast_shared SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
endif()
target_link_libraries(holdfast_shared PRIVATE ${parts} ${system_libraries})
set_target_properties(holdfast_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

# Hidden visibility means nothing in an archive, where our inner names would clash with a program's.
# So libholdfast.a holds one object, linked beforehand, in which they are local.
add_custom_command(
  OUTPUT holdfast.o
  COMMAND ${CMAKE_LINKER} -r -o holdfast.o ${objects} $<TARGET_FILE:holdfast_proto>
          $<TARGET_FILE:holdfast_base>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden holdfast.o
  DEPENDS ${parts} holdfast_proto holdfast_base
  COMMAND_EXPAND_LISTS)
add_library(holdfast_static STATIC holdfast.o)
target_link_libraries(holdfast_static PRIVATE ${system_libraries})

foreach(library holdfast_static holdfast_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME holdfast LINKER_LANGUAGE C
                        ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  target_include_directories(${library} INTERFACE include ${PROJECT_SOURCE_DIR}/base/include)
endforeach()

add_subdirectory(bench)
add_subdirectory(backup)
add_subdirectory(import)
add_subdirectory(cli)
