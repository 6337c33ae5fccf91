croft_negotiator = executable(
  'croft-negotiator',
  files('door.c', 'main.c', 'peers.c', 'round.c'),
  dependencies: negotiator_core,
  install: true,
)
