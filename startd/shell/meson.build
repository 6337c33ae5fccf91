croft_startd = executable(
  'croft-startd',
  files('child.c', 'detect.c', 'harvester.c', 'keeper_talk.c', 'main.c', 'scripts.c', 'walk.c'),
  dependencies: [keeper_protocol, startd_core, startd_launch],
  install: true,
)
