holdfast_layer(holdfast_wal
  SOURCES disk.c files.c format.c pool.c reader.c recovery.c scanner.c state_file.c table.c tail.c
          stretch.c wal.c writer.c
  USES holdfast_base holdfast_proto PkgConfig::xxhash)
