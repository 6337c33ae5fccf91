subdir('core')
subdir('launch')
subdir('keeper')
subdir('shell')
