executable('twin', 'twin.c', dependencies: classad)
executable(
  'croft-load',
  startd_detection + files('load.c', 'load_tasks.c'),
  dependencies: simulator,
)
