prefix = get_option('prefix')
places = {
  'bindir': prefix / get_option('bindir'),
  'confdir': prefix / get_option('sysconfdir') / 'croft',
  'datadir': prefix / get_option('datadir'),
  'statedir': prefix / get_option('localstatedir') / 'lib/croft',
}

# Meson's own rules would overwrite a site's edits.
meson.add_install_script('install_config.sh', files('croft_config'), places['confdir'])

foreach unit : ['croft.service', 'croft-anchor.service']
  configure_file(
    input: 'systemd' / unit + '.in',
    output: unit,
    configuration: places,
    install_dir: prefix / 'lib/systemd/system',
  )
endforeach

install_data(
  'completion.sh',
  rename: 'croft',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)

# In a folder of their own, so that they shadow HTCondor only for those who put it on their PATH.
foreach command : [
  'config_val', 'drain', 'history', 'hold', 'prio', 'q', 'qedit', 'reconfig', 'release', 'rm',
  'status', 'submit', 'tail', 'userprio', 'wait', 'watch_q',
]
  install_symlink(
    'condor_' + command,
    pointing_to: '../../..' / get_option('bindir') / 'croft',
    install_dir: 'lib/croft/condor',
  )
endforeach

# Each page, and the command whose output goes into it.
pages = {
  'croft.1': [croft, 'help', '--scdoc'],
  'croft_config.5': [croft, 'config-val', '--knobs', '--scdoc'],
  'croft-master.8': [croft_master, '--help'],
}
foreach page, command : pages
  custom_target(
    page,
    input: configure_file(input: 'man' / page + '.scd', output: page + '.scd', configuration: places),
    output: page,
    command: [find_program('man/typeset.sh'), find_program('scdoc'), '@INPUT@', command],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach

foreach daemon : ['agent', 'anchor', 'defrag', 'keeper', 'negotiator', 'pilot', 'porter', 'rsh', 'startd', 'usher']
  install_symlink(
    'croft-' + daemon + '.8',
    pointing_to: 'croft-master.8',
    install_dir: get_option('mandir') / 'man8',
  )
endforeach
