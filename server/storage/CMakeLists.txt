holdfast_layer(holdfast_storage
  SOURCES appender.c audit.c batch.c bulletin.c census.c checkpointer.c cleaner.c collection.c
          contents.c copy.c copy_format.c copy_loader.c copy_maker.c deadlines.c digest.c disk.c
          effects.c elements.c gauge.c journal.c key_cache.c layer.c lookup.c merge.c name.c notices.c pace.c
          packed.c pages.c range.c record.c restore.c room.c run_sort.c savepoints.c scan.c shape.c shortcut.c
          sizes.c store.c summary.c sweep.c table.c txn.c undo.c view.c writer.c
  USES holdfast_base holdfast_proto PkgConfig::lmdb PkgConfig::xxhash)
