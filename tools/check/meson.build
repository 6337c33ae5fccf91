tools_sources += files(
  'check.c',
  'condor_knobs.c',
  'findings.c',
  'fit.c',
  'groups.c',
  'names.c',
  'ranks.c',
  'readings.c',
  'starvation.c',
)
tools_sources += custom_target(
  input: 'condor_knobs.txt',
  output: 'condor_knob_names.c',
  command: [embed, 'tools/check/condor_knobs.h', 'condor_knob_names', '@INPUT@'],
  capture: true,
)
