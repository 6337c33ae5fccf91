common_sources = files(
  'error.c',
  'heap.c',
  'host.c',
  'job.c',
  'locality.c',
  'message.c',
  'needs.c',
  'notes.c',
  'resources.c',
  'shape.c',
  'slot_ad.c',
)
subdir('config')
subdir('net')
subdir('daemon')
subdir('web')

common_dependencies = [classad, hwloc, libevent, protobuf_c]
common = declare_dependency(
  link_with: static_library('common', common_sources, dependencies: common_dependencies),
  dependencies: common_dependencies,
)
