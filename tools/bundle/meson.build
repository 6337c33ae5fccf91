tools_dependencies += [keeper_protocol]
tools_sources += files(
  '../../startd/keeper/family.c',
  'allocation.c',
  'bundle.c',
  'offspring.c',
  'report.c',
  'watch.c',
)
subdir('metaq')
subdir('pool')
