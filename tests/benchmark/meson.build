executable('twin', 'twin.c', dependencies: classad)
executable(
  'croft-load',
  files('../../startd/shell/detect.c', '../../startd/shell/nvml.c', '../../startd/shell/topology.c', 'load.c', 'load_tasks.c'),
  dependencies: simulator,
)
