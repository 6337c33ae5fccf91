tools_sources += files('description.c', 'jedi.c', 'show.c', 'sources.c', 'submit.c', 'task.c')
