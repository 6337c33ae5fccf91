croft_agent = executable(
  'croft-agent',
  files('event_text.c', 'journal.c', 'log_file.c', 'main.c'),
  dependencies: common,
  install: true,
)
