target_sources(holdfast_commands PRIVATE rows.c)
