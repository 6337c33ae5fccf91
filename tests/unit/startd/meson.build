keeper_program = declare_dependency(
  compile_args: '-DKEEPER_PROGRAM="@0@"'.format(croft_keeper.full_path()),
)

unit_tests += {
  'startd_claims': {'sources': files('claims.c', 'rig.c'), 'dependencies': [startd_core]},
  'startd_cron': {'sources': files('cron.c', 'rig.c'), 'dependencies': [startd_core]},
  'startd_departure': {'sources': files('departure.c', 'rig.c'), 'dependencies': [startd_core]},
  'startd_harvest': {'sources': files('harvest.c'), 'dependencies': [startd_core]},
  'startd_policy': {'sources': files('policy.c', 'rig.c'), 'dependencies': [startd_core]},
  'startd_slots': {'sources': files('slots.c', 'rig.c'), 'dependencies': [startd_core]},
  'startd_launch': {'sources': files('launch.c'), 'dependencies': [startd_launch]},
  'startd_cgroups': {'sources': files('cgroups.c'), 'dependencies': [keeper_cgroups]},
  'startd_errands': {
    'sources': files('errands.c', 'keeper_rig.c'),
    'dependencies': [keeper_program, keeper_protocol],
  },
  'startd_keeper': {
    'sources': files('keeper.c', 'keeper_rig.c'),
    'dependencies': [keeper_program, keeper_protocol],
  },
}
