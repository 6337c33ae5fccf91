classad_sources += files(
  'column.c',
  'compute.c',
  'fold.c',
  'query.c',
  'surplus.c',
  'table.c',
  'term.c',
  'vocabulary.c',
)
