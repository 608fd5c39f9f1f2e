/* What the kernel told a program when it started: it lasts until the next exec. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	IMAGE_RANDOM_BYTES = 16
};

struct image {
	/*
	 * A hash of the AT_RANDOM bytes and their address. Each exec draws new ones, so this tells
	 * apart even two runs of one program at the same addresses. 0 if unknown.
	 */
	uint64_t key;
	uint64_t random_address;
	uint64_t entry, interpreter_base;
};

/* Reads it through a live thread, without allocating. */
bool image_read(pid_t tid, struct image *image_out);

uint64_t image_key(uint64_t random_address, const void *random_bytes);
