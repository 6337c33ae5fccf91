queue_sources += files(
  'catalogue.c',
  'columns.c',
  'harvest.c',
  'import.c',
  'inventory.c',
  'replicas.c',
  'sheet.c',
  'sorter.c',
  'tables.c',
  'unlist.c',
)
