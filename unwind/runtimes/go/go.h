/* Go programs, stripped or not. See docs/go.md. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime runtime_go;
