porter_calls = declare_dependency(
  link_with: static_library('porter-calls', 'dialling.c', 'summons.c', dependencies: common),
  dependencies: common,
)

croft_porter = executable(
  'croft-porter',
  files('carry.c', 'inventory.c', 'main.c', 'show.c'),
  dependencies: porter_calls,
  install: true,
)
