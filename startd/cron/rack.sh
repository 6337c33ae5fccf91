#!/bin/sh
# A STARTD_CRON job that advertises Rack and RackGroup as the catalogue has them. See
# docs/machines.md.
set -u

# It asks as the machine, whatever token the startd's user may have at home.
export _CONDOR_USER_TOKEN_FILE="\$(HOST_TOKEN_FILE)"

ask() {
    "$CROFT_PROGRAM" data place "$CROFT_MACHINE"
}

# The dash makes an ad even of no lines, so that a machine that loses its rack stops claiming one.
advertise() {
    printf '%s\n-\n' "$1"
    exit
}

# When a farm starts, its machines may be up before the negotiator.
for pause_s in 1 1 2 4 8 16; do
    place=$(ask 2>/dev/null) && advertise "$place"
    sleep "$pause_s"
done
place=$(ask) && advertise "$place"
