croft_startd = executable(
  'croft-startd',
  files('detect.c', 'keeper_talk.c', 'main.c', 'scripts.c'),
  dependencies: [keeper_protocol, startd_core, startd_launch],
  install: true,
)
