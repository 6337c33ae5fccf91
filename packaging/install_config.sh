#!/bin/sh
# Installs the main configuration file, unless the site has one already.
#
# Usage: install_config.sh FILE DIRECTORY
set -eu

directory=${DESTDIR:-}$2
install -d "$directory" "$directory/config.d"
test -e "$directory/croft_config" || install -m 644 "$1" "$directory/croft_config"
