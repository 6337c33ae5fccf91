/* container.h: running a job's command in its container_image, through Apptainer. */
#pragma once

#include "startd/launch/launch.h"

/* Puts `apptainer exec` in front of the command, which then sees of the machine only its initial
 * directory, its scratch directory, and its executable if that is not the image's. It is to be
 * called while the environment is still the job's own. */
bool container_wrap(struct launch *launch, const struct launch_request *request, const char *image,
                    struct error *err);
