queue_sources += files('batch.c', 'lmdb_store.c', 'memory_store.c', 'writer.c')
