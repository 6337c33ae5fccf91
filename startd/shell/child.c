#include "startd/shell/child.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

void child_leave_startd(int output, int errors)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    close_range(STDERR_FILENO + 1, ~0U, 0);
}
