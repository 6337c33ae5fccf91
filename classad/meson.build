classad_sources = []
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
  version: meson.project_version(),
  install: true,
)

# croft's own programs link the static one, so that they run from any prefix.
classad = declare_dependency(
  link_with: classad_library.get_static_lib(),
  include_directories: top,
  dependencies: [glib, jansson, libm, pcre2],
)
