# Each area adds its programs as name: {'sources': ..., 'dependencies': ...}.
unit_tests = {}
foreach area : ['classad', 'table', 'config', 'net', 'store', 'catalogue', 'startd', 'negotiator', 'simulator', 'faults', 'inputs', 'results', 'transfer', 'tasks', 'provision', 'bundle']
  subdir('unit' / area)
endforeach

foreach name, parts : unit_tests
  program = executable('test_' + name, parts['sources'], dependencies: parts['dependencies'])
  test(name, program, protocol: 'tap', env: ['G_SLICE=always-malloc'], timeout: 600)
endforeach

subdir('fuzz')
subdir('programs')
