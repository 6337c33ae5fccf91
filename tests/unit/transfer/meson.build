unit_tests += {'transfer': {'sources': files('test_transfer.c'), 'dependencies': [common]}}
