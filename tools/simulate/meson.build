tools_sources += files('files.c', 'plan.c', 'progress.c', 'simulate.c', 'summary.c', 'trial.c', 'words.c')
