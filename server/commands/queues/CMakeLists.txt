target_sources(holdfast_commands PRIVATE manage.c put.c queue_call.c rows.c take.c)
target_link_libraries(holdfast_commands PUBLIC holdfast_queues)
