unit_tests += {
  'faults': {
    'sources': files('../simulator/world.c', 'books.c', 'main.c', 'outcomes.c', 'runs.c', 'storm.c', 'users.c', 'writes.c'),
    'dependencies': [simulator],
  },
}
