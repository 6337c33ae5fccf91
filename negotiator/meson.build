subdir('core')
subdir('shell')
