croft_startd = executable(
  'croft-startd',
  files(
    'child.c',
    'detect.c',
    'gateway.c',
    'harvester.c',
    'keeper_talk.c',
    'main.c',
    'porters.c',
    'scripts.c',
    'walk.c',
  ),
  dependencies: [execution_hint, keeper_protocol, startd_core, startd_launch],
  install: true,
)

# The startd looks for the porter beside itself, as it is when installed.
custom_target(
  'link-porter',
  input: croft_porter,
  output: croft_porter.name(),
  command: ['ln', '-srf', '@INPUT@', '@OUTPUT@'],
  build_by_default: true,
)
