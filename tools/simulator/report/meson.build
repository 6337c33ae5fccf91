simulator_sources += files('report.c')
simulator_sources += custom_target(
  # page.js runs as it is read, so it comes last.
  input: files(
    'comparison.js',
    'cores.js',
    'figures.js',
    'headline.js',
    'locality.js',
    'results.js',
    'waits.js',
    'page.js',
  ),
  output: 'report_script.c',
  command: [embed, 'tools/simulator/report/script.h', 'report_script', '@INPUT@'],
  capture: true,
)
