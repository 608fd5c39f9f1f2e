/* MiniDebugInfo: an xz-compressed ELF file in .gnu_debugdata, with the symbols of local code. */
#pragma once

#include "unwind/symbols/elf_file.h"

/* False if there is none. If it cannot be unpacked, the file is also marked as damaged. */
bool mini_debug_open(struct elf_file *file, struct elf_file *inner_out);
