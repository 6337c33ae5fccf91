samples = declare_dependency(
  compile_args: '-DSAMPLES="@0@"'.format(meson.project_source_root() / 'tests/samples'),
)

unit_tests += {
  'classad_files': {'sources': files('files.c', 'fixture.c'), 'dependencies': [classad, samples]},
  'classad_language': {'sources': files('language.c', 'fixture.c'), 'dependencies': [classad]},
  'classad_words': {'sources': files('words.c'), 'dependencies': [classad]},
}
