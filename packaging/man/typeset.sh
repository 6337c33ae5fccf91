#!/bin/sh
# Prints a man page, with a command's output in place of the source's line "; generated".
#
# Usage: typeset.sh SCDOC SOURCE COMMAND...
set -eu

scdoc=$1 source=$2
shift 2
generated=$("$@")
{
    sed '/^; generated$/,$d' "$source"
    printf '%s\n' "$generated"
    sed '1,/^; generated$/d' "$source"
} | "$scdoc"
