unit_tests += {
  'table': {'sources': files('agreement.c', 'invent.c'), 'dependencies': [classad]},
}
