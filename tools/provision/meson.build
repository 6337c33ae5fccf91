provision_core = declare_dependency(
  link_with: static_library(
    'provision-core',
    'core/block.c',
    'core/books.c',
    'core/demand.c',
    'core/likeness.c',
    'core/round.c',
    'core/supply.c',
    'core/watch.c',
    dependencies: startd_core,
  ),
  dependencies: startd_core,
)
tools_dependencies += provision_core
tools_sources += startd_detection + files(
  'kit.c',
  'provider.c',
  'provision.c',
  'records.c',
  'routes.c',
  'service.c',
  'show.c',
  'survey.c',
)

install_subdir('providers', install_dir: get_option('libexecdir') / 'croft')
