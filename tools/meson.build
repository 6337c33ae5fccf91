tools_sources = files('command.c', 'main.c')
tools_dependencies = [queue]
foreach name : ['ad_file.c', 'eval.c', 'config_val.c', 'submit.c', 'negotiate.c']
  if import('fs').exists(name)
    tools_sources += files(name)
  endif
endforeach
subdir('agent')
subdir('pool')

croft = executable('croft', tools_sources, dependencies: tools_dependencies, install: true)

# `croft up` looks for the daemons beside itself, as they are when installed.
foreach name : ['negotiator', 'startd', 'keeper', 'agent']
  if is_variable('croft_' + name)
    custom_target(
      'link-' + name,
      input: get_variable('croft_' + name),
      output: 'croft-' + name,
      command: ['ln', '-srf', '@INPUT@', '@OUTPUT@'],
      build_by_default: true,
    )
  endif
endforeach
