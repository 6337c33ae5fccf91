tools_sources = files(
  'backup.c',
  'colour.c',
  'command.c',
  'completion.c',
  'config_val.c',
  'dump.c',
  'eval.c',
  'main.c',
  'manual.c',
  'negotiate.c',
  'submit.c',
  'table.c',
  'token.c',
  'trace.c',
  'unknown_files.c',
)
subdir('simulator')
tools_dependencies = [simulator]
subdir('simulate')
subdir('feed')
subdir('agent')
subdir('pool')
subdir('why')
subdir('check')
subdir('data')
subdir('task')
subdir('bundle')
subdir('relay')
subdir('worker')
subdir('provision')

croft = executable('croft', tools_sources, dependencies: tools_dependencies, install: true)
croft_master = executable(
  'croft-master',
  files('agent/warden.c', 'master.c', 'pool/processes.c'),
  dependencies: [common, libsystemd],
  install: true,
)
executable(
  'croft-anchor',
  files('anchor.c', 'pool/processes.c'),
  dependencies: [common, libsystemd],
  install: true,
)

# Once installed they are in libexec.
custom_target(
  'link-providers',
  output: 'providers',
  command: ['ln', '-srfn', meson.current_source_dir() / 'provision/providers', '@OUTPUT@'],
  build_by_default: true,
)

# `croft up` looks for the daemons beside itself, as they are when installed.
foreach daemon : [croft_agent, croft_defrag, croft_keeper, croft_negotiator, croft_startd] + companions
  custom_target(
    'link-' + daemon.name(),
    input: daemon,
    output: daemon.name(),
    command: ['ln', '-srf', '@INPUT@', '@OUTPUT@'],
    build_by_default: true,
  )
endforeach
