penned = []
foreach name : [
  'access',
  'detect_value',
  'g_dir_open',
  'g_file_test',
  'g_get_current_dir',
  'g_get_environ',
  'g_getenv',
  'g_listenv',
  'g_spawn_async_with_pipes',
  'glob64',
  'host_context_create',
  'open64',
  'stat64',
]
  penned += '-Wl,--wrap=' + name
endforeach
pen = declare_dependency(sources: 'pen.c', link_args: penned, dependencies: queue)

# Any build compiles the targets, so that they are linted and cannot rot.
foreach name, dependency : {
  'ad_file': common,
  'config': pen,
  'expression': common,
  'frame': common,
  'listing': pen,
  'submit': pen,
}
  if get_option('fuzz')
    executable(name, name + '.c', dependencies: dependency, link_args: '-fsanitize=fuzzer')
  else
    static_library(name, name + '.c', dependencies: dependency)
  endif
endforeach
