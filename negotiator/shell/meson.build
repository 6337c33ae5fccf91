croft_negotiator = executable(
  'croft-negotiator',
  files('main.c', 'peers.c'),
  dependencies: negotiator_core,
  install: true,
)
