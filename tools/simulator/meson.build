simulator_sources = files('../ad_file.c', 'calendar.c', 'nodes.c', 'payloads.c', 'population.c', 'simulation.c')
simulator_dependencies = [defrag_core, negotiator_core, startd_core, startd_ranges]
subdir('inputs')
subdir('faults')
subdir('results')
subdir('report')
simulator = declare_dependency(
  link_with: static_library('simulator', simulator_sources, dependencies: simulator_dependencies),
  dependencies: simulator_dependencies,
)
