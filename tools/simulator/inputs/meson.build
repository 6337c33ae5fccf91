simulator_sources += files(
  'dataset.c',
  'feeder.c',
  'feeder_columns.c',
  'feeder_files.c',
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
  'zipf.c',
)
simulator_dependencies += dependency('zlib')
