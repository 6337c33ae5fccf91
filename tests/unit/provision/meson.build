unit_tests += {'provision': {'sources': files('site.c', 'stories.c'), 'dependencies': [provision_core]}}
