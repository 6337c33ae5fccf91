tools_sources += files('feed.c', 'feeding.c', 'pool_sizes.c', 'sleepers.c')
