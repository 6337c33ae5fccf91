unit_tests += {'bundle': {'sources': files('chooser.c'), 'dependencies': [metaq_core]}}
