common_sources += files('daemon.c', 'log.c', 'nature.c', 'options.c', 'pid_file.c', 'reconfig.c')
