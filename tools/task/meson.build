tools_sources += files(
  'description.c',
  'jedi.c',
  'key_lines.c',
  'parameters.c',
  'show.c',
  'sources.c',
  'submit.c',
  'task.c',
  'template.c',
)
