unit_tests += {
  'negotiator': {
    'sources': files('endurance.c', 'main.c', 'stage.c', 'stories.c'),
    'dependencies': [negotiator_core],
  },
}
