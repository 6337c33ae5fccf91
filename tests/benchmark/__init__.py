"""The benchmark. Each family of rows has a file, which __main__.py lists."""
