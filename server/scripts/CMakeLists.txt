pkg_check_modules(lua REQUIRED IMPORTED_TARGET lua5.1-bitop lua5.1)
find_library(CJSON_ARCHIVE liblua5.1-cjson.a REQUIRED)

# cjson takes its buffers from malloc(), where no limit would see them and a stopped script would
# leak them. This copy of the distribution's archive calls json.c instead.
set(cjson ${CMAKE_CURRENT_BINARY_DIR}/libcjson.a)
add_custom_command(OUTPUT ${cjson} DEPENDS ${CJSON_ARCHIVE} VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym malloc=hf_json_malloc
          --redefine-sym realloc=hf_json_realloc --redefine-sym free=hf_json_free
          ${CJSON_ARCHIVE} ${cjson})
add_custom_target(holdfast_cjson DEPENDS ${cjson})

holdfast_layer(holdfast_scripts
  SOURCES environment.c errors.c guard.c heap.c json.c libraries.c number.c read_only.c redis.c
          sandbox.c sha.c shebang.c values.c
  USES holdfast_base)
target_link_libraries(holdfast_scripts PRIVATE ${cjson} PkgConfig::lua m)
add_dependencies(holdfast_scripts holdfast_cjson)
