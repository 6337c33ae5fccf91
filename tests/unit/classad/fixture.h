/* fixture.h: a context for each test, and ads from text. */
#pragma once

#include "classad/ad.h"

/* The test gets a fresh context. */
void add_test(const char *path, void (*test)(struct classad_context *context));

/* From new syntax: [ a = 1 ]. The caller owns the result. */
struct classad *ad_from(struct classad_context *context, const char *text);
