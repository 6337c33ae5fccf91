startd_core = declare_dependency(
  link_with: static_library(
    'startd-core',
    files('advertisement.c', 'claim.c', 'division.c', 'shares.c', 'slot.c', 'startd.c', 'stock.c'),
    dependencies: common,
  ),
  dependencies: common,
)
