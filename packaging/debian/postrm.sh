#!/bin/sh
set -eu

# Even a purge keeps /var/lib/croft, with the queue and the history, and the user who owns them.
if test "$1" = remove && test -d /run/systemd/system; then
    systemctl daemon-reload || true
fi
