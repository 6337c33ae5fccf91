tools_sources += files('crew.c', 'head.c', 'inbox.c', 'reckoning.c', 'shift.c')
