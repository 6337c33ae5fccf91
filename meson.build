project(
  'croft',
  'c',
  version: '0.1.0',
  meson_version: '>= 1.0',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-fno-semantic-interposition',
  ),
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
hwloc = dependency('hwloc')
jansson = dependency('jansson')
libcsv = cc.find_library('csv', has_headers: 'csv.h')
libevent = dependency('libevent_core')
libevent_extra = dependency('libevent_extra')
libevent_openssl = dependency('libevent_openssl')
libm = cc.find_library('m')
libsystemd = dependency('libsystemd')
lmdb = dependency('lmdb')
openssl = dependency('openssl', version: '>= 3.0')
pcre2 = dependency('libpcre2-8')
protobuf_c = dependency('libprotobuf-c')
threads = dependency('threads')

protoc = find_program('protoc-c')

# Headers are named from the top of the tree, generated ones too: "classad/ad.h".
top = include_directories('.')

configure_file(
  output: 'build_info.h',
  configuration: {
    'CROFT_VERSION': '"@0@"'.format(meson.project_version()),
    'CROFT_INSTALLED_CONFIG': '"@0@"'.format(
      get_option('prefix') / get_option('sysconfdir') / 'croft/croft_config',
    ),
    'CROFT_LIBEXEC_DIR': '"@0@"'.format(get_option('libexecdir') / 'croft'),
    'CROFT_STATE_DIR': '"@0@"'.format(
      get_option('prefix') / get_option('localstatedir') / 'lib/croft',
    ),
  },
)

# Each folder uses only those above it here.
subdir('classad')
subdir('common')
subdir('queue')
subdir('defrag')
subdir('startd')
subdir('negotiator')
subdir('tools')
subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
if get_option('tests') or get_option('benchmark')
  subdir('tests/benchmark')
endif

# Examples to copy: a policy installed where croft reads it would take effect unasked.
install_subdir('config.d', install_dir: get_option('datadir') / 'croft')
install_subdir('examples', install_dir: get_option('datadir') / 'croft')
install_subdir('docs', install_dir: get_option('datadir') / 'doc/croft', strip_directory: true)
