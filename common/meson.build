common_sources = files(
  'alternatives.c',
  'data_file.c',
  'disk.c',
  'error.c',
  'gpus.c',
  'heap.c',
  'hook.c',
  'host.c',
  'job.c',
  'locality.c',
  'match_macros.c',
  'message.c',
  'needs.c',
  'nodes.c',
  'notes.c',
  'program.c',
  'resources.c',
  'roster.c',
  'shape.c',
  'slot_ad.c',
  'spelling.c',
  'task.c',
  'words.c',
)
subdir('config')
subdir('security')
subdir('net')
subdir('daemon')
subdir('transfer')
subdir('web')

common_dependencies = [classad, hwloc, libevent, libevent_openssl, openssl, protobuf_c, threads]
common = declare_dependency(
  link_with: static_library('common', common_sources, dependencies: common_dependencies),
  dependencies: common_dependencies,
)
