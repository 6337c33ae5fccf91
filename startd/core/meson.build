startd_core = declare_dependency(
  link_with: static_library(
    'startd-core',
    files(
      'advertisement.c',
      'bulletin.c',
      'claim.c',
      'conduct.c',
      'cron.c',
      'division.c',
      'look.c',
      'meter.c',
      'policy.c',
      'roll.c',
      'shares.c',
      'slot.c',
      'startd.c',
      'stock.c',
      'succession.c',
    ),
    dependencies: common,
  ),
  dependencies: common,
)
