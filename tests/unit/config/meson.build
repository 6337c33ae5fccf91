unit_tests += {
  'settings': {
    'sources': files('test_settings.c'),
    'dependencies': [
      common,
      declare_dependency(
        compile_args: '-DSHIPPED_POLICY="@0@"'.format(meson.project_source_root() / 'config.d'),
      ),
    ],
  },
}
