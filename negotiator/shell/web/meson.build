web_sources = files('http.c', 'routes.c', 'web.c')
foreach name, texts : {
  'dashboard_style': files('dashboard/dashboard.css'),
  # page.js runs as it is read, so it comes last.
  'dashboard_script': files(
    'dashboard/api.js',
    'dashboard/farm.js',
    'dashboard/jobs.js',
    'dashboard/shares.js',
    'dashboard/page.js',
  ),
}
  web_sources += custom_target(
    input: texts,
    output: name + '.c',
    command: [embed, 'negotiator/shell/web/dashboard/dashboard.h', name, '@INPUT@'],
    capture: true,
  )
endforeach
