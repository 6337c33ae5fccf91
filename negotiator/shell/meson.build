croft_negotiator = executable(
  'croft-negotiator',
  files('main.c', 'peers.c', 'round.c'),
  dependencies: negotiator_core,
  install: true,
)
