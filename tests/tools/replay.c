/*
 * replay save DIRECTORY TID COUNT  stops a thread COUNT times, and saves what it takes to walk it
 * replay walk DIRECTORY            prints each snapshot's frames as FILE+ELF_ADDRESS, and its end
 * replay walk-asleep DIRECTORY     the same, from no registers but the pc and sp
 *
 * See saved.h for what the directory holds.
 */
#include <sys/sendfile.h>
#include <unistd.h>

#include "tests/tools/saved.h"
#include "tests/tools/stop.h"

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		err(1, "%s", name);
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file) != 0)
		err(1, "saving");
}

static void save_snapshot(const struct snapshot *snapshot, long number)
{
	AUTO_FREE char *name = xasprintf("snapshot-%ld", number);
	const uint64_t head[] = { snapshot->arch->elf_machine, snapshot->asleep,
				  snapshot->thread_pointer,    snapshot->signature_mask,
				  snapshot->registers.pc,      snapshot->registers.known };
	FILE *file = create(name);

	fwrite(head, sizeof(head), 1, file);
	fwrite(snapshot->registers.values, sizeof(snapshot->registers.values), 1, file);
	vec_each(chunk, &snapshot->chunks) {
		fwrite((uint64_t[]){ chunk->address, chunk->size }, sizeof(uint64_t), 2, file);
		fwrite(snapshot->bytes.bytes + chunk->offset, 1, chunk->size, file);
	}
	finish(file);
}

static void save_layout(const struct layout *layout)
{
	FILE *maps = create("maps"), *image = create("image");

	vec_each(region, &layout->regions) {
		const char *name = region->module ? path_basename(region->path) : "";

		fprintf(maps, "%" PRIx64 "-%" PRIx64 " r-xp %" PRIx64 " 00:00 0 %s\n",
			region->start, region->limit, region->file_offset, name);
		if (region->module) {
			FILE *copy = create(name);

			sendfile(fileno(copy), region->module->fd, &(off_t){ 0 }, INT32_MAX);
			finish(copy);
		}
	}
	fprintf(image, "%" PRIx64 " %" PRIx64 "\n", layout->image.entry,
		layout->image.interpreter_base);
	finish(maps);
	finish(image);
}

static void save(const char *path, pid_t tid, long count)
{
	struct space *space =
		space_create(unwinder_create(&(struct unwind_options){ 0 }, NULL), tid);
	struct snapshot snapshot = { 0 };
	struct raw_stack stack = { 0 };

	if (mkdir(path, 0777) != 0 || chdir(path) != 0)
		err(1, "%s", path);
	/* The first round only teaches the capture where the stack ends. */
	for (long number = -1; number < count; number++) {
		if (!stop_and_capture(space, tid, &snapshot))
			err(1, "stopping %d", tid);
		raw_stack_clear(&stack);
		space_walk(space, &snapshot, &stack);
		if (number >= 0)
			save_snapshot(&snapshot, number);
		usleep(1000);
	}
	if (!stack.layout)
		errx(1, "the maps of %d could not be read", tid);
	save_layout(stack.layout);
}

static void walk(const char *path, bool asleep)
{
	struct raw_stack stack = { 0 };
	struct saved saved;

	saved_load(&saved, path);
	vec_each(snapshot, &saved.snapshots) {
		if (asleep)
			snapshot->registers.known = UINT32_C(1) << snapshot->arch->stack_pointer;
		saved_walk(&saved, snapshot, &stack);
		vec_each(frame, &stack.frames)
			printf("%s+%#" PRIx64 " ", frame->region->path,
			       frame->address - frame->region->bias);
		printf("(%s)\n", walk_end_describe(stack.end));
	}
}

int main(int argc, char **argv)
{
	if (argc == 5 && strcmp(argv[1], "save") == 0)
		save(argv[2], (pid_t)strtol(argv[3], NULL, 10), strtol(argv[4], NULL, 10));
	else if (argc == 3 && (strcmp(argv[1], "walk") == 0 || strcmp(argv[1], "walk-asleep") == 0))
		walk(argv[2], strcmp(argv[1], "walk") != 0);
	else
		errx(2, "usage: replay save DIRECTORY TID COUNT | replay walk[-asleep] DIRECTORY");
}
