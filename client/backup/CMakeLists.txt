holdfast_layer(holdfast_backup SOURCES file.c fetch.c load.c USES holdfast_base holdfast_proto)
target_include_directories(holdfast_backup PUBLIC ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(holdfast_backup PRIVATE holdfast_client)
