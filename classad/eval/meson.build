classad_sources += files(
  'access.c',
  'arena.c',
  'compile.c',
  'dependencies.c',
  'evaluation.c',
  'run.c',
)
