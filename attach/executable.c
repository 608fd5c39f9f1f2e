#include "attach/executable.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "attach/arch/cpu.h"
#include "base/proc.h"

const struct arch *executable_arch(pid_t tid)
{
	AUTO_CLOSE int fd = proc_open(tid, "exe", O_RDONLY);
	Elf32_Ehdr header;

	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header))
		return cpu_native_arch;
	if (header.e_machine == EM_ARM)
		return NULL;
	return arch_for_elf_machine(header.e_machine) ?: cpu_native_arch;
}
