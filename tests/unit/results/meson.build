unit_tests += {'results': {'sources': files('tally.c'), 'dependencies': [simulator]}}
