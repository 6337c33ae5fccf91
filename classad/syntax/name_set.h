/* name_set.h: distinct names, without regard to case, in the order of their coming. */
#pragma once

#include "classad/syntax/registry.h"
#include "classad/value.h"

/* All zero is an empty set. It borrows the names. */
struct name_set {
    const struct classad_string **names; /* for g_free() */
    size_t count;
    struct classad_registry index; /* empty while the names are few enough to go through */
};

/* Does nothing if the name is there already. */
void name_set_add(struct name_set *set, const struct classad_string *name);
void name_set_finish(struct name_set *set);
