/* portage.h: what changes for a job whose files travel: it runs in its scratch directory, on the
 * copies there. */
#pragma once

#include "common/transfer/cargo.h"
#include "startd/launch/launch.h"

/* For a launch that has the paths of the job's ad. `*image` is its container's, or NULL. */
bool portage_arrange(struct launch *launch, char **image, struct classad_env env,
                     const char *scratch_dir, struct error *err);
