unit_tests += {
  'job_index': {'sources': files('job_index.c'), 'dependencies': [queue]},
  'store': {'sources': files('test_store.c'), 'dependencies': [queue]},
}
