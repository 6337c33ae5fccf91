tools_sources += files('change.c', 'data.c', 'show.c')
