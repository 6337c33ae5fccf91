/* target.h: what libFuzzer calls. A target aborts if the input shows a fault. */
#pragma once

#include "common/error.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Optional. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
