/* CPython 3.7 to 3.14. docs/python.md says what it shows. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime runtime_python;
