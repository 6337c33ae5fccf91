/* ad_file.h: the ads in a file that the user names, in long, new or JSON form. */
#pragma once

#include "classad/ad.h"
#include "common/error.h"

/* Visits each ad in turn, and stops at the first fault or the first visit that fails. The path
 * "-" is standard input. `ad` is borrowed, and `at`, its first line, lasts as long as `path`. */
bool ad_file_read(struct classad_context *context, const char *path,
                  bool (*visit)(void *arg, struct classad *ad, struct origin at, struct error *err),
                  void *arg, struct error *err);
