subdir('web')

croft_negotiator = executable(
  'croft-negotiator',
  files('door.c', 'main.c', 'peers.c', 'reserve.c', 'round.c', 'upkeep.c'),
  web_sources,
  dependencies: [negotiator_core, libevent_extra],
  install: true,
)
