tools_sources += files('crossing.c', 'relay.c', 'splice.c')
