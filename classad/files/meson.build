classad_sources += files(
  'input.c',
  'json_read.c',
  'json_write.c',
  'line_cache.c',
  'lines.c',
  'lines_write.c',
  'pattern.c',
  'reader.c',
  'records.c',
  'writer.c',
)
