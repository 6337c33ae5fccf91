# The tests compile these themselves, without sanitizers. They are here for the linter.
shared_library('nvidia-ml', 'nvml.c', c_args: '-Wno-missing-prototypes', build_by_default: false)
mpi = dependency('ompi-c', include_type: 'system', required: false)
if mpi.found()
  executable('ranks', 'ranks.c', dependencies: mpi, build_by_default: false)
endif
