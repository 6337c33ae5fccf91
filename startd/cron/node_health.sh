#!/bin/sh
# A STARTD_CRON job that says whether this machine is fit for jobs. See docs/machines.md.
#
# It succeeds whatever it finds, since the startd keeps the old values of a run that fails. For the
# same reason each check has a time limit of its own: a disk that hangs must be reported.
set -u

patience=10
problems=

usage() {
    echo "${0##*/}: $1" >&2
    echo "usage: ${0##*/} [--patience SECONDS] [--writable DIR] [--mounted DIR]" \
        "[--free-disk MIB DIR] [--free-memory MIB] [--absent FILE]..." >&2
    exit 2
}

need_number() {
    case $2 in '' | *[!0-9]*) usage "$1 needs a whole number, not \"$2\"" ;; esac
}

patiently() {
    timeout --foreground -s KILL "$patience" "$@" 2>/dev/null
}

complain() {
    problems="${problems:+$problems; }$1"
}

check_writable() {
    probe=$(patiently mktemp "$1/.node_health.XXXXXX") || return
    patiently dd if=/dev/zero of="$probe" count=1 conv=fsync
    written=$?
    patiently rm -f -- "$probe" && return "$written"
}

check_mounted() {
    patiently mountpoint -q -- "$1" && patiently stat -f -- "$1" >/dev/null
}

check_disk() {
    patiently df -m --output=avail -- "$2" | awk -v least="$1" '
        NR == 2 { enough = $1 >= least }
        END { exit !enough }'
}

check_memory() {
    awk -v least="$1" '$1 == "MemAvailable:" { exit ($2 / 1024 < least) }' /proc/meminfo
}

while [ $# -gt 0 ]; do
    case $1 in
    -free-disk | --free-disk) words=3 ;;
    *) words=2 ;;
    esac
    [ $# -ge "$words" ] || usage "$1 is not an option with all its values"
    case $1 in
    -patience | --patience)
        need_number "$1" "$2"
        patience=$2
        ;;
    -writable | --writable) check_writable "$2" || complain "cannot write in $2" ;;
    -mounted | --mounted) check_mounted "$2" || complain "$2 is not mounted, or does not answer" ;;
    -free-disk | --free-disk)
        need_number "$1" "$2"
        check_disk "$2" "$3" || complain "$3 does not have $2 MiB free"
        ;;
    -free-memory | --free-memory)
        need_number "$1" "$2"
        check_memory "$2" || complain "less than $2 MiB of memory is available"
        ;;
    -absent | --absent) patiently test ! -e "$2" || complain "$2 exists" ;;
    *) usage "unknown option $1" ;;
    esac
    shift "$words"
done

if [ -z "$problems" ]; then echo "NodeIsHealthy = true"; else echo "NodeIsHealthy = false"; fi
printf 'NodeHealthProblems = "%s"\n' "$(printf %s "$problems" | tr '\n' ' ' | sed 's/"/\\"/g')"
