subdir('core')
subdir('launch')
subdir('keeper')
subdir('porter')
subdir('usher')
subdir('pilot')
subdir('ranges')
subdir('shell')

install_data(
  'cron/node_health.sh',
  'cron/rack.sh',
  install_dir: get_option('libexecdir') / 'croft',
  install_mode: 'rwxr-xr-x',
)
