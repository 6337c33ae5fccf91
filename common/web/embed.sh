#!/bin/sh
# Usage: embed.sh HEADER NAME FILE...
# Prints C that defines NAME, which HEADER declares, as the text of the files joined together.
set -eu
printf '#include "%s"\n\nconst char %s[] =\n' "$1" "$2"
shift 2
od -A n -v -t o1 "$@" | sed 's/ /\\/g; s/.*/"&"/'
echo ';'
