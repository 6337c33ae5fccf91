queue_sources = files(
  'edit.c',
  'event_spool.c',
  'job_events.c',
  'job_index.c',
  'job_policy.c',
  'lifecycle.c',
  'queue.c',
  'records.c',
  'reserved.c',
  'retention.c',
  'screening.c',
  'submission.c',
  'transformer.c',
)
subdir('catalogue')
subdir('store')
subdir('submit')
subdir('task')

queue_dependencies = [common, libcsv, lmdb, threads]
queue = declare_dependency(
  link_with: static_library('queue', queue_sources, dependencies: queue_dependencies),
  dependencies: queue_dependencies,
)
