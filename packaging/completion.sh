# Bash completion for croft, which knows its own commands and options.
# shellcheck shell=bash

_croft() {
    mapfile -t COMPREPLY < <(croft help --complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}

complete -o default -F _croft croft
