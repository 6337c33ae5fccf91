croft_porter = executable(
  'croft-porter',
  files('carry.c', 'dialling.c', 'inventory.c', 'main.c', 'show.c'),
  dependencies: common,
  install: true,
)
