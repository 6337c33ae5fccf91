/* sources.h: a task as the parts of its submission, with the files that only its owner can list:
 * those of a list or a glob, and of datasets that the site's hook knows. */
#pragma once

#include "common/message.h"
#include "tools/task/description.h"

struct part_sink {
    bool (*send)(void *arg, struct message *part, struct error *err); /* borrows the part */
    void *arg;
};

bool sources_send(const struct description *description, struct part_sink sink, struct error *err);
