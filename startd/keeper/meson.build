keeper_proto = custom_target(
  'keeper-proto',
  input: 'keeper.proto',
  output: ['keeper.pb-c.c', 'keeper.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

keeper_protocol = declare_dependency(
  link_with: static_library('keeper-protocol', keeper_proto, 'protocol.c', dependencies: common),
  sources: keeper_proto[1],
  dependencies: common,
)

keeper_cgroups = declare_dependency(
  link_with: static_library('keeper-cgroups', 'cgroup.c', 'cgroup_base.c', dependencies: common),
  dependencies: common,
)

execution_hint = declare_dependency(
  link_with: static_library('execution-hint', 'execution_hint.c', dependencies: common),
)

keeper_family = declare_dependency(
  link_with: static_library('keeper-family', 'family.c', dependencies: keeper_protocol),
  dependencies: keeper_protocol,
)

croft_keeper = executable(
  'croft-keeper',
  files(
    'charge.c',
    'errand.c',
    'gauge.c',
    'herd.c',
    'main.c',
    'result.c',
    'scratch.c',
    'shepherd.c',
    'spawn.c',
    'spool.c',
    'strays.c',
    'user.c',
    'visitor.c',
  ),
  dependencies: [execution_hint, keeper_cgroups, keeper_family],
  install: true,
)
