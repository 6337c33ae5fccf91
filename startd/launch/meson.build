startd_launch = declare_dependency(
  link_with: static_library(
    'startd-launch',
    files('container.c', 'data_files.c', 'launch.c', 'portage.c'),
    dependencies: common,
  ),
  dependencies: common,
)
