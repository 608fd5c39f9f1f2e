/* Java frames from a HotSpot JVM. docs/java.md describes what the user sees. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime runtime_hotspot;
