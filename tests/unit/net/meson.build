unit_tests += {
  'connection': {'sources': files('test_connection.c'), 'dependencies': [common]},
  'log': {'sources': files('test_log.c'), 'dependencies': [common]},
  'wire': {'sources': files('test_wire.c'), 'dependencies': [common]},
}
