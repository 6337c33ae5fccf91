tools_sources += files('camp.c', 'vigil.c', 'worker.c')
