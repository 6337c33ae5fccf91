unit_tests += {
  'catalogue': {
    'sources': files('listings.c', 'main.c', 'model.c', 'rig.c', 'stories.c'),
    'dependencies': [queue],
  },
}
