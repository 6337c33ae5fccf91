#!/bin/sh
set -eu
test "$1" = configure || exit 0

state=/var/lib/croft
getent passwd croft >/dev/null ||
    useradd --system --user-group --home-dir $state --shell /usr/sbin/nologin --comment "croft's daemons" croft

# provide DIRECTORY MODE GROUP. A site's own choices are left alone.
provide() {
    test -e "$1" || install -d -m "$2" -g "$3" "$1"
}

provide $state 755 root
provide $state/execute 755 root
provide $state/keys 755 root
# The daemons can write here, but cannot replace the files of root's master and keeper.
for directory in log run spool; do
    provide $state/$directory 1775 croft
done

# A first installation starts nothing, since nothing is configured. Jobs outlive the restart.
if test -d /run/systemd/system; then
    systemctl daemon-reload || true
    test -z "${2:-}" || deb-systemd-invoke try-restart croft.service || true
fi
