#include "attach/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum {
	MOST_DESCRIPTORS = 16384,
	LINKS_OF_EMPTY_DIRECTORY = 2,
	LINE_BYTES = 1024,
	STATUS_BYTES = 16384, /* Its lists of groups and CPUs can be long. */
};

static long raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);

	long usable = (long)MIN(limit.rlim_cur, MOST_DESCRIPTORS);

	/* With several threads, each doubling of the kernel's table waits milliseconds for RCU. */
	AUTO_CLOSE int any = open("/", O_PATH | O_CLOEXEC);
	int highest = fcntl(any, F_DUPFD_CLOEXEC, usable - 1);

	cleanup_close(&highest);
	return usable;
}

void task_files_init(struct task_files *files)
{
	AUTO_FREE char *own = proc_read(getpid(), "schedstat", NULL);

	/* The other half is for processes, modules and outputs. */
	files->spare_descriptors = raise_descriptor_limit() / 2;
	/* Some kernels have the file and keep it at zero. */
	files->has_schedstat = own && strcmp(own, "0 0 0\n") != 0;
}

/* The directory has a link for each thread. */
size_t task_directory_count(const struct task_directory *tasks)
{
	struct stat directory;

	if (fstat(tasks->fd, &directory) || directory.st_nlink < LINKS_OF_EMPTY_DIRECTORY)
		return 0;
	return directory.st_nlink - LINKS_OF_EMPTY_DIRECTORY;
}

struct thread *thread_create(struct process *process, struct task_directory *tasks, pid_t tid)
{
	struct thread *thread = xmalloc(sizeof(*thread));

	*thread = (struct thread){ .process = process, .tasks = tasks, .tid = tid };
	for (int i = 0; i < THREAD_FILES; i++)
		thread->fds[i] = -1;
	return thread;
}

static void close_file(struct thread *thread, enum thread_file file)
{
	thread->tasks->files->spare_descriptors += thread->fds[file] >= 0;
	cleanup_close(&thread->fds[file]);
}

void thread_close_spare_files(struct thread *thread)
{
	close_file(thread, FILE_STAT);
	close_file(thread, FILE_SYSCALL);
}

void thread_destroy(struct thread *thread)
{
	thread_close_spare_files(thread);
	close_file(thread, FILE_COUNTERS);
	free(thread);
}

static int open_file(const struct thread *thread, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "%d/%s", thread->tid, name);
	return openat(thread->tasks->fd, path, O_RDONLY | O_CLOEXEC);
}

static bool read_file(struct thread *thread, enum thread_file file, const char *name,
		      char *text_out, size_t size)
{
	struct task_files *files = thread->tasks->files;
	AUTO_CLOSE int opened = thread->fds[file] < 0 ? open_file(thread, name) : -1;
	int fd = MAX(opened, thread->fds[file]);
	ssize_t length = fd < 0 ? -1 : pread(fd, text_out, size - 1, 0);

	if (length < 0) {
		thread->gone |= errno == ESRCH || errno == ENOENT;
		return false;
	}
	text_out[length] = '\0';
	if (opened >= 0 && files->spare_descriptors > 0) {
		thread->fds[file] = take_fd(&opened);
		files->spare_descriptors--;
	}
	return true;
}

bool thread_read_counters(struct thread *thread, struct counters *counters_out)
{
	char text[STATUS_BYTES], *next;

	if (thread->tasks->files->has_schedstat) {
		if (!read_file(thread, FILE_COUNTERS, "schedstat", text, LINE_BYTES))
			return false;
		counters_out->run_ns = strtoll(text, &next, 10);
		counters_out->wait_ns = strtoll(next, &next, 10);
		counters_out->switches = strtoll(next, &next, 10);
		return true;
	}
	if (!read_file(thread, FILE_COUNTERS, "status", text, sizeof(text)))
		return false;
	*counters_out = (struct counters){
		.switches = proc_field_number(text, "voluntary_ctxt_switches") +
			    proc_field_number(text, "nonvoluntary_ctxt_switches"),
	};
	return true;
}

bool thread_read_stat(struct thread *thread, struct proc_stat *stat_out)
{
	char text[LINE_BYTES];

	if (!read_file(thread, FILE_STAT, "stat", text, sizeof(text)) ||
	    !proc_stat_parse(text, stat_out))
		return false;
	/* A file opened anew may be of a later thread with this TID. The leader's time never
	 * changes. */
	thread->gone |= thread->start_ticks && thread->start_ticks != stat_out->start_ticks;
	thread->start_ticks = stat_out->start_ticks;
	return !thread->gone;
}

enum blocked_result thread_read_blocked(struct thread *thread, struct call *call_out,
					uint64_t *sp_out, uint64_t *pc_out)
{
	char text[LINE_BYTES], *next;

	if (!read_file(thread, FILE_SYSCALL, "syscall", text, sizeof(text)))
		return BLOCKED_UNREADABLE;

	/* "running", or "-1 SP PC" outside a call, or "NUMBER ARGUMENT... SP PC". */
	*call_out = (struct call){ .number = strtol(text, &next, 10) };
	if (next == text)
		return BLOCKED_NO_MORE;
	for (size_t i = 0; call_out->number >= 0 && i < ARRAY_SIZE(call_out->arguments); i++)
		call_out->arguments[i] = strtoull(next, &next, 16);
	*sp_out = strtoull(next, &next, 16);
	*pc_out = strtoull(next, &next, 16);
	return BLOCKED;
}

char *thread_read_file(const struct thread *thread, const char *name)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO_CLOSE int fd = open_file(thread, name);

	return fd >= 0 && file_read_rest(fd, 1 << 20, &text) ? buffer_take(&text) : NULL;
}
