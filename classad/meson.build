classad_sources = files('ad.c', 'anatomy.c', 'context.c', 'print.c', 'rows.c', 'sorting.c')
subdir('syntax')
subdir('eval')
subdir('functions')
subdir('files')
subdir('table')

classad_library = both_libraries(
  'croft-classad',
  classad_sources,
  include_directories: top,
  dependencies: [glib, jansson, libm, pcre2],
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  version: meson.project_version(),
  install: true,
)

install_headers(
  'ad.h',
  'anatomy.h',
  'context.h',
  'eval.h',
  'expr.h',
  'files.h',
  'owned.h',
  'print.h',
  'rows.h',
  'table.h',
  'value.h',
  'words.h',
  subdir: 'croft/classad',
)
import('pkgconfig').generate(
  classad_library,
  description: 'The ClassAd language: parser, evaluators and ad files',
  subdirs: 'croft',
  requires: 'glib-2.0',
)

# croft's own programs link the static one, so that they run from any prefix.
classad = declare_dependency(
  link_with: classad_library.get_static_lib(),
  include_directories: top,
  dependencies: [glib, jansson, libm, pcre2],
)
