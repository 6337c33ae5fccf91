croft_negotiator = executable(
  'croft-negotiator',
  files('door.c', 'main.c', 'peers.c', 'reserve.c', 'round.c', 'upkeep.c'),
  dependencies: negotiator_core,
  install: true,
)
