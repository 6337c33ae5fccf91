croft_defrag = executable(
  'croft-defrag',
  files('main.c'),
  dependencies: defrag_core,
  install: true,
)
