startd_launch = declare_dependency(
  link_with: static_library('startd-launch', files('data_files.c', 'launch.c', 'macros.c'), dependencies: common),
  dependencies: common,
)
