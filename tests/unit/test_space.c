/* Walks that come late, after the process has changed or gone. The target is a shell. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "base/proc.h"
#include "tests/tools/stop.h"
#include "tests/unit/unit.h"
#include "unwind/layout.h"

struct shell {
	pid_t pid;
	int input, output;
	struct space *space;
};

/* Returns once the shell, or what it has become, has answered. */
static void tell(const struct shell *shell, const char *command)
{
	char answer;

	assert_true(write(shell->input, command, strlen(command)) > 0);
	assert_int_equal(read(shell->output, &answer, 1), 1);
}

static struct shell start_shell(struct unwinder *unwinder)
{
	posix_spawn_file_actions_t actions;
	int input[2], output[2];
	pid_t pid;

	assert_true(pipe2(input, O_CLOEXEC) == 0);
	assert_true(pipe2(output, O_CLOEXEC) == 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
	assert_true(posix_spawnp(&pid, "sh", &actions, NULL, (char *[]){ "sh", NULL }, environ) ==
		    0);
	posix_spawn_file_actions_destroy(&actions);
	close(input[0]);
	close(output[1]);

	struct shell shell = { pid, input[1], output[0], space_create(unwinder, pid) };

	tell(&shell, "echo\n");
	return shell;
}

static void end_shell(struct shell *shell)
{
	kill(shell->pid, SIGKILL);
	waitpid(shell->pid, NULL, 0);
	close(shell->input);
	close(shell->output);
}

static struct unwinder *new_unwinder(void)
{
	static const struct unwind_options options;

	return unwinder_create(&options, NULL);
}

/* The serial of the image that a complete walk went through; 0 if it gave no frames. */
static uint64_t walked_image(struct space *space, const struct snapshot *snapshot)
{
	AUTO(raw_stack_deinit) struct raw_stack stack = { 0 };

	space_walk(space, snapshot, &stack);
	assert_int_equal(stack.end == WALK_COMPLETE, stack.frames.count > 0);
	return stack.frames.count ? stack.layout->image_serial : 0;
}

TEST(snapshot_from_before_an_exec_never_gets_the_later_layout)
{
	AUTO(snapshot_deinit) struct snapshot first = { 0 }, second = { 0 }, third = { 0 };
	struct unwinder *unwinder = new_unwinder();
	struct shell shell = start_shell(unwinder);

	space_load(shell.space);
	assert_true(stop_and_capture(shell.space, shell.pid, &first));
	tell(&shell, "exec sh -c 'echo; read line; exec sh -c \"echo; read line\"'\n");
	assert_true(stop_and_capture(shell.space, shell.pid, &second));
	tell(&shell, "\n");
	assert_true(stop_and_capture(shell.space, shell.pid, &third));

	uint64_t images[] = { walked_image(shell.space, &first), walked_image(shell.space, &second),
			      walked_image(shell.space, &third) };

	assert_true(images[0] && images[2] && images[0] != images[2]);
	assert_true(images[1] != images[0] && images[1] != images[2]);
	end_shell(&shell);
	space_destroy(shell.space);
	unwinder_destroy(unwinder);
}

TEST(loaded_process_can_be_walked_after_its_end)
{
	AUTO(snapshot_deinit) struct snapshot snapshot = { 0 };
	struct unwinder *unwinder = new_unwinder();
	struct shell shell = start_shell(unwinder);

	space_load(shell.space);
	assert_true(stop_and_capture(shell.space, shell.pid, &snapshot));
	end_shell(&shell);
	assert_true(walked_image(shell.space, &snapshot));
	space_destroy(shell.space);
	unwinder_destroy(unwinder);
}

/* They do not on btrfs, or on overlayfs before Linux 6.8. */
static bool maps_show_the_real_device(pid_t pid)
{
	AUTO_FREE char *text = proc_read(pid, "maps", NULL);
	maps_list maps = { 0 };
	struct stat status;

	maps_parse(text, &maps);

	bool is_real = maps.count && stat(maps.items[0].path, &status) == 0 &&
		       status.st_dev == maps.items[0].device;

	vec_deinit(&maps);
	return is_real;
}

TEST(process_that_ends_before_its_first_walk_is_walked_by_the_maps_in_its_snapshot)
{
	AUTO(snapshot_deinit) struct snapshot snapshot = { 0 };
	struct unwinder *unwinder = new_unwinder();
	struct shell shell = start_shell(unwinder);
	bool is_provable = maps_show_the_real_device(shell.pid);

	assert_true(stop_and_capture(shell.space, shell.pid, &snapshot));
	end_shell(&shell);
	assert_true(!is_provable || walked_image(shell.space, &snapshot));
	space_destroy(shell.space);
	unwinder_destroy(unwinder);
}

static size_t count_descriptors(void)
{
	AUTO_CLOSE int directory = proc_open(getpid(), "fd", O_RDONLY);
	pid_list numbers = { 0 };

	assert_true(proc_list_ids(directory, &numbers));

	size_t count = numbers.count;

	vec_deinit(&numbers);
	return count;
}

TEST(processes_that_come_and_go_leave_nothing_behind)
{
	AUTO(snapshot_deinit) struct snapshot snapshot = { 0 };
	struct unwinder *unwinder = new_unwinder();
	size_t descriptors = 0, used_bytes = 0;

	for (int round = 0; round < 60; round++) {
		struct shell shell = start_shell(unwinder);

		assert_true(stop_and_capture(shell.space, shell.pid, &snapshot));
		assert_true(walked_image(shell.space, &snapshot));
		end_shell(&shell);
		space_destroy(shell.space);
		if (round == 0) {
			descriptors = count_descriptors();
			used_bytes = mallinfo2().uordblks;
		}
	}
	assert_int_equal(count_descriptors(), descriptors);
	/* Loading the C library's tables again each time would take ten times this. */
	assert_true(mallinfo2().uordblks < used_bytes + (1 << 20));
	unwinder_destroy(unwinder);
}
