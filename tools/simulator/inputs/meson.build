simulator_sources += files(
  'feeder.c',
  'feeder_columns.c',
  'feeder_table.c',
  'history.c',
  'machine_dump.c',
  'machine_lines.c',
  'machines.c',
  'notation.c',
  'sieve.c',
  'source.c',
  'swf.c',
  'swf_file.c',
)
simulator_dependencies += dependency('zlib')
