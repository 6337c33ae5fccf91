metaq_core = declare_dependency(
  link_with: static_library(
    'metaq-core',
    files('../clock_time.c', 'chooser.c', 'flags.c', 'lane.c'),
    dependencies: simulator,
  ),
  dependencies: simulator,
)

tools_dependencies += [metaq_core]
tools_sources += files(
  'backlog.c',
  'metaq.c',
  'resource_ledger.c',
  'script.c',
  'task_order.c',
  'tree.c',
  'variables.c',
)

configure_file(
  input: 'launch.sh',
  output: 'launch.sh',
  copy: true,
  install_dir: get_option('datadir') / 'croft/metaq',
)
