classad_sources += files('arena.c')
