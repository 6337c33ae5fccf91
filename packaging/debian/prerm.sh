#!/bin/sh
set -eu

# This evicts the jobs.
if test "$1" = remove && test -d /run/systemd/system; then
    deb-systemd-invoke stop croft.service croft-anchor.service || true
    systemctl --quiet disable croft.service || true
fi
