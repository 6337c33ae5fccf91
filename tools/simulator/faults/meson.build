simulator_sources += files(
  'agenda.c',
  'central.c',
  'defragger.c',
  'drill.c',
  'flock.c',
  'keeper.c',
  'memo.c',
  'network.c',
  'submitters.c',
  'uplink.c',
  'worker.c',
)
