#!/bin/sh
# Starts a personal pool with the shipped policy, runs 1-core and 8-core jobs of competing groups
# on it, shows them finishing, and stops it. Then simulates a large farm, and writes a report.
#
# Usage: examples/demo.sh PATH-TO-CROFT [REPORT]
set -eu

case $# in
1 | 2) ;;
*) echo "Usage: $0 PATH-TO-CROFT [REPORT]" >&2; exit 2 ;;
esac
report=$(realpath -m "${2:-racf.html}")
program=$(realpath "$(command -v "$1")")
examples=$(dirname "$(realpath "$0")")
pool=$(mktemp -d -t croft-demo.XXXXXX)
trap '"$program" down "$pool" && rm -rf "$pool"' EXIT
trap 'exit 130' HUP INT PIPE TERM

say() {
    printf '\n# %s\n' "$*"
}

croft() {
    printf '$ croft %s\n' "$*"
    "$program" "$@"
}

cp -R "$examples/../config.d" "$pool/config.d"
cat > "$pool/config.d/99-demo.conf" <<END
# The jobs only sleep, so any machine can pretend to be a farm node.
NUM_CPUS = 32
MEMORY = 131072
DISK = 1000000000
END
mkdir "$pool/work"
cp "$examples"/*.sub "$examples/work.sh" "$pool/work"
cd "$pool/work"

say "A personal pool: one machine that pretends to have 32 cores."
croft up "$pool"
export CROFT_CONFIG="$pool/croft_config"

say "Three groups want more than that between them."
for file in multicore.sub analysis.sub grid.sub; do
    croft submit "$file"
done

say "As jobs end, their cores go to the group that is furthest below its share."
croft wait -wait 120 -num 12 demo.log
croft q
echo
croft status

say "The latest to finish, halfway through."
croft wait -wait 120 -num 40 demo.log
croft history -limit 8 -af:jh AcctGroup RequestCpus LastRemoteHost ExitCode

say "And the rest."
croft wait -wait 120 demo.log
croft history -limit 8
echo
croft status -compact

say "What the first 8-core job printed."
cat multicore.0.out

say "That is all for the live pool."
cd "$examples/racf"
croft down "$pool"
trap - EXIT
rm -rf "$pool"

say "The same policy in virtual time: six hours of RACF's test feeder on 410 machines."
croft simulate --config croft_config --machines farm.txt --feeder feeder.txt --duration 6h \
    --report "$report"

say "The plots are in $report"
