simulator_sources += files('json.c', 'results.c')
simulator_dependencies += [jansson, libm]
