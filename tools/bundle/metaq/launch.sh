# shellcheck shell=bash
# A METAQ job script sources this file in place of x/launch.sh. See bundling.md in croft's manual.
#
# The variables are passed as arguments, so that tasks see only what the job script has exported.

_croft_metaq_variables() {
    local name folder sort=${METAQ_SORT_TASKS-}
    for name in METAQ_{JOB_ID,MACHINE,RUN_TIME,{,MIN_,MAX_}{NODES,GPUS},MAX_LAUNCHES} \
        METAQ_{SIMULTANEOUS_TASKS,LOOP_FOREVER,SKIP_ON_STOLEN,VERBOSITY} \
        METAQ_{SLEEPY_TIME,SLEEP_AFTER_LAUNCH,SLEEPY_TIME_TASK_SATURATION}; do
        [[ -z ${!name-} ]] || arguments+=("$name=${!name}")
    done
    for folder in ${METAQ_TASK_FOLDERS[@]+"${METAQ_TASK_FOLDERS[@]}"}; do
        arguments+=("METAQ_TASK_FOLDERS=$folder")
    done
    # The command may be a function of the job script's.
    arguments+=("METAQ_SORT_TASKS=$(declare -f -- "${sort%% *}" || true)"$'\n'"$sort")
}

# It is installed in PREFIX/share/croft/metaq, and built into BUILD/tools/bundle/metaq.
_croft_metaq_program() {
    local here program
    here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
    for program in "$here/../../../bin/croft" "$here/../../croft" croft; do
        [[ -f $program && -x $program ]] && break
    done
    echo "$program"
}

# Returns only if croft came to its end by itself; otherwise the job script ends too, as with METAQ.
_croft_metaq_launch() {
    local program arguments=() traps pid='' status signalled='' signals=(TERM INT HUP QUIT ABRT ALRM)
    program=$(_croft_metaq_program)
    _croft_metaq_variables
    traps=$(trap -p "${signals[@]}")

    # bash runs a trap at once only while it is in `wait`.
    trap 'signalled=yes; kill -TERM $pid 2>/dev/null || true' "${signals[@]}"
    "$program" bundle --metaq "${METAQ-}" "${arguments[@]}" &
    pid=$!
    [[ -z $signalled ]] || kill -TERM "$pid"
    while kill -0 "$pid" 2>/dev/null; do
        wait "$pid" || true
    done
    wait "$pid" && status=0 || status=$?

    trap - "${signals[@]}"
    eval "$traps"
    if [[ $- != *i* && (-n $signalled || $status != 0) ]]; then
        exit "$status"
    fi
    return "$status"
}

_croft_metaq_launch
