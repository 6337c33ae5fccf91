queue_sources += files(
  'commands.c',
  'draft.c',
  'loop.c',
  'maker.c',
  'rules_data.c',
  'rules_files.c',
  'rules_match.c',
  'rules_nodes.c',
  'rules_plain.c',
  'rules_policy.c',
  'rules_process.c',
  'submit.c',
)
