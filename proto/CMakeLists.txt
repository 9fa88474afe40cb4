find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(name client group peer)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb-c.c ${generated}/proto/${name}.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR} --c_out=${generated} proto/${name}.proto
    DEPENDS ${name}.proto)
  list(APPEND messages ${generated}/proto/${name}.pb-c.c)
endforeach()

holdfast_layer(holdfast_proto
  SOURCES account.c copy.c entry.c frame.c lost.c session_id.c topic.c ${messages}
  USES holdfast_base PkgConfig::protobuf)
target_include_directories(holdfast_proto SYSTEM PRIVATE ${xxhash_INCLUDE_DIRS})
target_include_directories(holdfast_proto SYSTEM PUBLIC ${generated})
