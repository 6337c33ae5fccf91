# `croft provision` and the benchmark link these too.
startd_detection = files('detect.c', 'nvml.c', 'topology.c')

croft_startd = executable(
  'croft-startd',
  files(
    'child.c',
    'gateway.c',
    'harvester.c',
    'keeper_talk.c',
    'main.c',
    'pilots.c',
    'porters.c',
    'scripts.c',
    'walk.c',
  ),
  startd_detection,
  dependencies: [execution_hint, keeper_protocol, startd_core, startd_launch, startd_ranges],
  install: true,
)

# The startd looks for these beside itself, as they are when installed.
companions = [croft_pilot, croft_porter, croft_rsh, croft_usher]
foreach companion : companions
  custom_target(
    'link-' + companion.name(),
    input: companion,
    output: companion.name(),
    command: ['ln', '-srf', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach
