croft_pilot = executable(
  'croft-pilot',
  files('command.c', 'counter.c', 'errands.c', 'files.c', 'main.c', 'order.c', 'uplink.c', 'yield.c'),
  dependencies: common,
  install: true,
)
