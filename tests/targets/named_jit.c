/* Runs a loop that it generates. Prints the loop's address and size, then "ready". */
#include <string.h>
#include <sys/mman.h>

#include "tests/targets/target.h"

#ifdef __aarch64__
static const char loop[] = { 0x00, 0x00, 0x00, 0x14 }; /* b . */
#else
static const char loop[] = "\xeb\xfe"; /* jmp . */
#endif

int main(void)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	printf("%lx %zx\n", (unsigned long)code, sizeof(loop));
	ready();
	((void (*)(void))code)();
	return 0;
}
