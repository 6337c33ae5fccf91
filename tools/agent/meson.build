croft_agent = executable(
  'croft-agent',
  files(
    'chores.c',
    'crew.c',
    'enrolment.c',
    'event_text.c',
    'journal.c',
    'kept.c',
    'log_file.c',
    'main.c',
    'transfer.c',
  ),
  dependencies: common,
  install: true,
)
