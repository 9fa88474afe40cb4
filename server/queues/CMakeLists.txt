holdfast_layer(holdfast_queues
  SOURCES backlog.c describe.c header.c leases.c messages.c records.c timetable.c
  USES holdfast_base holdfast_proto holdfast_storage PkgConfig::xxhash)
