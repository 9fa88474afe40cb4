/* Reads a stretch of one segment from its file, header and all. Threads: any. */
#pragma once

#include "replication/wal/disk.h"
#include "replication/wal/table.h"
#include "replication/wal/verify.h"

/* All the entries of the segment at `place`, in a log that ends at `last_index`. */
struct hf_wal_stretch wal_stretch_at(const struct wal_table *table, size_t place,
                                     uint64_t last_index);

enum hf_status wal_stretch_verify(const struct wal_disk *disk, struct hf_wal_stretch *stretch,
                                  struct hf_error *err);
