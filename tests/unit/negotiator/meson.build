unit_tests += {
  'negotiator': {
    'sources': files('calls.c', 'endurance.c', 'locality.c', 'main.c', 'priorities.c', 'quotas.c', 'shapes.c', 'shift.c', 'room.c', 'stage.c', 'stories.c'),
    'dependencies': [negotiator_core],
  },
}
