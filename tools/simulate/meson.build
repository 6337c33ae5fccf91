tools_sources += files('plan.c', 'progress.c', 'simulate.c', 'summary.c', 'trial.c', 'words.c')
