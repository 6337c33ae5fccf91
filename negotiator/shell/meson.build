if is_variable('negotiator_core')
  croft_negotiator = executable(
    'croft-negotiator',
    files('main.c', 'peers.c'),
    dependencies: [negotiator_core, queue],
    install: true,
  )
endif
