unit_tests += {
  'inputs': {
    'sources': files('feeder.c', 'fixture.c', 'history.c', 'machines.c', 'swf.c'),
    'dependencies': [simulator, samples],
  },
}
