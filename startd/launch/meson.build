startd_launch = declare_dependency(
  link_with: static_library(
    'startd-launch',
    files('company.c', 'container.c', 'data_files.c', 'launch.c', 'portage.c'),
    dependencies: common,
  ),
  dependencies: common,
)
