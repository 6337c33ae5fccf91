unit_tests += {
  'task_ledger': {'sources': files('ledger.c'), 'dependencies': [queue]},
  'task_depot': {'sources': files('depot.c'), 'dependencies': [startd_ranges]},
  'task_storm': {
    'sources': files('../negotiator/stage.c', 'storm.c'),
    'dependencies': [negotiator_core],
  },
  'task_stories': {
    'sources': files('../negotiator/stage.c', 'stories.c'),
    'dependencies': [negotiator_core],
  },
}
