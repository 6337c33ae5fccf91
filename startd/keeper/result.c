#include "startd/keeper/result.h"

#include <sys/wait.h>

#include "common/daemon/daemon.h"

Keeper__Result result_now(Keeper__Outcome outcome, const char *reason)
{
    Keeper__Result result = KEEPER__RESULT__INIT;
    result.at_ms = daemon_now_ms();
    result.outcome = outcome;
    result.reason = (char *)reason;
    result.has_code = result.has_subcode = true;
    result.has_user_cpu_ms = result.has_system_cpu_ms = result.has_peak_memory_kib = true;
    result.has_input_bytes = result.has_output_bytes = true;
    return result;
}

Keeper__Result result_held(enum hold_code code, int subcode, const char *reason)
{
    Keeper__Result result = result_now(KEEPER__OUTCOME__FAILED, reason);
    result.code = (int32_t)code;
    result.subcode = subcode;
    return result;
}

Keeper__Result result_of_status(int wait_status)
{
    bool exited = WIFEXITED(wait_status);
    Keeper__Result result =
        result_now(exited ? KEEPER__OUTCOME__EXITED : KEEPER__OUTCOME__SIGNALLED, NULL);
    result.code = exited ? WEXITSTATUS(wait_status) : WTERMSIG(wait_status);
    return result;
}
