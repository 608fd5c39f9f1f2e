/*
 * A directory of saved snapshots, which can be walked on any machine. It holds:
 *   maps        the code mappings, as in /proc/PID/maps, with file names in the directory
 *   image       the entry point and the interpreter's base, in hex
 *   snapshot-N  little-endian 64-bit numbers: the ELF machine, asleep, thread pointer, signature
 *               mask, pc, which registers are known, 32 registers; and then for each chunk its
 *               address, its size and its bytes
 */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"
#include "unwind/pool.h"
#include "unwind/walk.h"

struct saved {
	struct module_finder finder;
	int directory;
	struct pool *pool;
	struct layout *layout;
	struct walker walker;
	VEC(struct snapshot) snapshots;
};

static inline struct module *saved_find_module(struct module_finder *finder,
					       const struct maps_entry *entry)
{
	struct saved *saved = CONTAINER_OF(finder, struct saved, finder);
	int fd = openat(saved->directory, entry->path, O_RDONLY);

	return fd < 0 ? NULL : pool_add_module(saved->pool, fd);
}

static inline void saved_load_layout(struct saved *saved)
{
	AUTO(buffer_deinit) struct buffer text = { 0 }, numbers = { 0 };
	struct image image = { .key = 1 };
	maps_list maps = { 0 };
	char *rest;

	if (!file_read_at(saved->directory, "maps", SIZE_MAX, &text) ||
	    !file_read_at(saved->directory, "image", SIZE_MAX, &numbers))
		err(1, "reading the saved layout");
	image.entry = strtoull(buffer_text(&numbers), &rest, 16);
	image.interpreter_base = strtoull(rest, NULL, 16);
	maps_parse(buffer_text(&text), &maps);
	saved->layout = layout_create(saved->pool, &image);
	layout_fill(saved->layout, &maps, NULL, &saved->finder);
	vec_deinit(&maps);
}

static inline struct snapshot saved_parse_snapshot(struct cursor fields)
{
	struct snapshot snapshot = { .arch = arch_for_elf_machine(cursor_uint(&fields, 8)) };

	snapshot.asleep = cursor_uint(&fields, 8);
	snapshot.thread_pointer = cursor_uint(&fields, 8);
	snapshot.signature_mask = cursor_uint(&fields, 8);
	snapshot.registers.pc = cursor_uint(&fields, 8);
	snapshot.registers.known = cursor_uint(&fields, 8);
	for (int i = 0; i < REGISTERS_MAX; i++)
		snapshot.registers.values[i] = cursor_uint(&fields, 8);
	while (cursor_left(&fields)) {
		uint64_t address = cursor_uint(&fields, 8), size = cursor_uint(&fields, 8);
		const uint8_t *bytes = cursor_take(&fields, size);

		vec_push(&snapshot.chunks,
			 (struct snapshot_chunk){ address, snapshot.bytes.size, size });
		if (bytes)
			buffer_add(&snapshot.bytes, bytes, size);
	}
	if (fields.failed || !snapshot.arch)
		errx(1, "a snapshot is damaged");
	return snapshot;
}

static inline void saved_load(struct saved *saved, const char *path)
{
	*saved = (struct saved){ .finder.find = saved_find_module,
				 .directory = open(path, O_PATH | O_DIRECTORY),
				 .pool = pool_create(NULL) };
	saved_load_layout(saved);
	for (;;) {
		AUTO_FREE char *name = xasprintf("snapshot-%zu", saved->snapshots.count);
		AUTO(buffer_deinit) struct buffer bytes = { 0 };

		if (!file_read_at(saved->directory, name, SIZE_MAX, &bytes))
			return;
		vec_push(&saved->snapshots,
			 saved_parse_snapshot(cursor_over(bytes.bytes, bytes.size)));
	}
}

static inline void saved_walk(struct saved *saved, const struct snapshot *snapshot,
			      struct raw_stack *stack)
{
	struct walk walk = { .walker = &saved->walker,
			     .layout = saved->layout,
			     .snapshot = snapshot };

	walk_run(&walk, stack);
}
