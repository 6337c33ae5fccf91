defrag_core = declare_dependency(
  link_with: static_library(
    'defrag-core',
    'defrag.c',
    'demand.c',
    'forecast.c',
    'rate.c',
    dependencies: common,
  ),
  dependencies: common,
)
