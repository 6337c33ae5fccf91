simulator_sources += files(
  'account.c',
  'histogram.c',
  'hunger.c',
  'json.c',
  'nearness.c',
  'results.c',
  'series.c',
  'shapes.c',
  'tally.c',
)
simulator_dependencies += [jansson, libm]
