common_sources += files('daemon.c', 'log.c', 'options.c', 'pid_file.c', 'reconfig.c')
