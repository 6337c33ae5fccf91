tools_sources += files('oracle.c', 'show.c', 'why.c')
