/* company.h: what a job needs in order to work with its other nodes, and to have its actions run.
 */
#pragma once

#include "startd/launch/launch.h"

bool company_needs_usher(const struct classad *job);

/* Adds files and variables, and puts mpirun and croft-usher before the command if it needs them. */
bool company_arrange(struct launch *launch, const struct launch_request *request,
                     struct error *err);
