tools_sources += files('camp.c', 'pulse.c', 'vigil.c', 'worker.c')
