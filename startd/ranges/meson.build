startd_ranges = declare_dependency(
  link_with: static_library('startd-ranges', 'depot.c', dependencies: common),
  dependencies: common,
)
