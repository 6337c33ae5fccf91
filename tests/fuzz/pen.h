/* pen.h: keeps a target whose input names files and commands within a temporary directory.
 *
 * That is the working directory, and has a few files to find. To the code under test nothing
 * outside exists, no command can be run, and the machine and the environment are made up. So
 * libFuzzer must be given absolute paths. */
#pragma once

#include "tests/fuzz/target.h"

/* Makes a file of the input, and returns its name. */
const char *pen_hold(const uint8_t *bytes, size_t length);
