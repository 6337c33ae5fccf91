unit_tests += {
  'simulator': {'sources': files('auditor.c', 'main.c', 'world.c'), 'dependencies': [simulator]},
}
