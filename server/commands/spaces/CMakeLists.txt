target_sources(holdfast_commands PRIVATE
  balance.c describe.c evictor.c handlers.c ledger.c policies.c ranking.c renewal.c room.c rows.c
  spaces.c tombstones.c)
