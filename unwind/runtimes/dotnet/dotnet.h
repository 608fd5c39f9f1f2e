/* .NET, as CoreCLR runs it. */
#pragma once

#include "unwind/runtimes/runtime.h"

extern const struct runtime runtime_dotnet;
