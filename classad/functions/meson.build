classad_sources += files('words.c')
