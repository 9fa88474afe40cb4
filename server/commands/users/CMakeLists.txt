target_sources(holdfast_commands PRIVATE
  accounts.c audit.c doorman.c handlers.c permits.c rights.c rows.c throttle.c)
