/* The only file that names a runtime. Where a process has several, they are asked in this order. */
#include "unwind/runtimes/dotnet/dotnet.h"
#include "unwind/runtimes/go/go.h"
#include "unwind/runtimes/hotspot/hotspot.h"
#include "unwind/runtimes/python/python.h"
#include "unwind/runtimes/runtime.h"

const struct runtime *const runtime_table[] = {
	&runtime_python, &runtime_dotnet, &runtime_hotspot, &runtime_go, NULL,
};
