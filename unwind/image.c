#include "unwind/image.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/proc.h"

enum {
	AUXV_MAX_BYTES = 1024,
	AUXV_MAX_TYPE = 255,
};

uint64_t image_key(uint64_t random_address, const void *random_bytes)
{
	return hash_combine(hash_bytes(random_bytes, IMAGE_RANDOM_BYTES), random_address) | 1;
}

/* Fails on the vector of a process with another word size. */
static bool parse_auxv(struct cursor entries, size_t word_bytes, struct image *image_out)
{
	*image_out = (struct image){ 0 };
	for (uint64_t type; (type = cursor_uint(&entries, word_bytes));) {
		uint64_t value = cursor_uint(&entries, word_bytes);

		if (type > AUXV_MAX_TYPE)
			return false;
		if (type == AT_RANDOM)
			image_out->random_address = value;
		else if (type == AT_ENTRY)
			image_out->entry = value;
		else if (type == AT_BASE)
			image_out->interpreter_base = value;
	}
	return image_out->random_address;
}

bool image_read(pid_t tid, struct image *image_out)
{
	AUTO_CLOSE int fd = proc_open(tid, "auxv", O_RDONLY);
	struct live_memory live = live_memory_of(tid);
	char auxv[AUXV_MAX_BYTES], random[IMAGE_RANDOM_BYTES];
	ssize_t size = fd < 0 ? 0 : read(fd, auxv, sizeof(auxv));
	struct cursor entries = cursor_over(auxv, MAX(size, 0));

	if (!(parse_auxv(entries, 8, image_out) || parse_auxv(entries, 4, image_out)) ||
	    !memory_read(&live.memory, image_out->random_address, random, sizeof(random)))
		return false;
	image_out->key = image_key(image_out->random_address, random);
	return true;
}
