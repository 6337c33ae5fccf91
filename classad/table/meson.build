classad_sources += files(
  'column.c',
  'compare.c',
  'compute.c',
  'fold.c',
  'ladder.c',
  'opaque.c',
  'peak.c',
  'query.c',
  'surplus.c',
  'table.c',
  'term.c',
  'vocabulary.c',
)
