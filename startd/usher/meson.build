usher_post = declare_dependency(
  link_with: static_library('usher-post', 'post.c', dependencies: porter_calls),
  dependencies: porter_calls,
)

croft_usher = executable(
  'croft-usher',
  files('brood.c', 'main.c'),
  dependencies: [keeper_family, usher_post],
  install: true,
)
croft_rsh = executable('croft-rsh', 'rsh.c', dependencies: usher_post, install: true)
