unit_tests += {
  'rows': {'sources': files('rows.c'), 'dependencies': [classad]},
  'table': {'sources': files('agreement.c', 'invent.c'), 'dependencies': [classad]},
}
