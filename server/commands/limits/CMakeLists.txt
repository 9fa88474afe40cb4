target_sources(holdfast_commands PRIVATE bucket.c limit.c rows.c take.c throttle.c window.c)
