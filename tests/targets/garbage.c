/* garbage KIND: spins on a stack that leads nowhere, or in generated code. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/random.h"
#include "tests/targets/target.h"

static FRAME void in_leaf(void)
{
	ready();
	burn_forever();
}

/* Keeps overwriting its callers' frames with code addresses, stack addresses and noise. */
static FRAME void in_scribbler(void)
{
	volatile uintptr_t *frames = __builtin_frame_address(0);
	const uintptr_t near[] = { (uintptr_t)in_leaf, (uintptr_t)qsort, (uintptr_t)frames, 0 };
	struct random random = { 1 };

	for (ready();;) {
		uint64_t bits = random_next(&random);

		frames[bits % 256] = near[bits >> 8 & 3] + (bits >> 16 & 0x3f8);
	}
}

/* Its frame record points at itself. */
static FRAME void in_loop(void)
{
	volatile uintptr_t *record = __builtin_frame_address(0);

	record[0] = (uintptr_t)record;
	in_leaf();
	burn(1);
}

/* Its CFI has a rule for register 2^26, for which libdw would allocate a gigabyte. */
static FRAME void in_greedy(void)
{
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
	__asm__ volatile(".cfi_escape 0x07, 0x80, 0x80, 0x80, 0x20");
#endif
	in_leaf();
	burn(1);
}

/* A function with a frame record that calls its argument. */
static FRAME void in_generator(void)
{
#ifdef __x86_64__
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(in_leaf);
	burn(1);
}

static FRAME void in_outer(const char *kind)
{
	volatile char room[4096];

	room[0] = 1;
	if (strcmp(kind, "scribble") == 0)
		in_scribbler();
	else if (strcmp(kind, "loop") == 0)
		in_loop();
	else if (strcmp(kind, "greedy") == 0)
		in_greedy();
	else
		in_generator();
	burn(room[0]);
}

int main(int argc, char **argv)
{
	in_outer(argv[argc - 1]);
}
