tools_sources += files(
  'files.c',
  'levels.c',
  'plan.c',
  'progress.c',
  'rows.c',
  'simulate.c',
  'summary.c',
  'tasks.c',
  'trial.c',
)
