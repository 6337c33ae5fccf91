unit_tests += {
  'negotiator': {
    'sources': files('black_holes.c', 'calls.c', 'costly.c', 'edits.c', 'endurance.c', 'gang_storm.c', 'gangs.c', 'locality.c', 'main.c', 'overview.c', 'policies.c', 'priorities.c', 'quotas.c', 'shapes.c', 'shift.c', 'room.c', 'site.c', 'stage.c', 'stories.c', 'usage.c', 'why.c'),
    'dependencies': [negotiator_core],
  },
}
