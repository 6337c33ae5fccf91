grammar = custom_target(
  'grammar',
  input: 'grammar.y',
  output: ['grammar.c', 'grammar.h'],
  command: [find_program('bison'), '-Wall', '--header=@OUTPUT1@', '--output=@OUTPUT0@', '@INPUT@'],
)
scanner = custom_target(
  'scanner',
  input: 'scanner.l',
  output: 'scanner.c',
  command: [find_program('flex'), '--outfile=@OUTPUT@', '@INPUT@'],
)

classad_sources += [grammar, scanner]
classad_sources += files('intern.c', 'name_set.c', 'node.c', 'operator.c', 'parse.c', 'registry.c')
