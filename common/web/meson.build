embed = find_program('embed.sh')

common_sources += files('page.c')
foreach name, texts : {
  'web_style': files('colours.css', 'layout.css', 'plots.css'),
  'web_script': files(
    'dom.js',
    'format.js',
    'keys.js',
    'layout.js',
    'legend.js',
    'machine_map.js',
    'range_bars.js',
    'scales.js',
    'share_bar.js',
    'table.js',
    'time_plot.js',
    'tooltip.js',
  ),
}
  common_sources += custom_target(
    input: texts,
    output: name + '.c',
    command: [embed, 'common/web/page.h', name, '@INPUT@'],
    capture: true,
  )
endforeach
