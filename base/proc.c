#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

enum {
	LARGEST_FILE_BYTES = 256 << 20,
	PATH_BYTES = 256,
};

static const char *proc_path(char path[PATH_BYTES], pid_t pid, const char *name)
{
	snprintf(path, PATH_BYTES, "/proc/%d/%s", pid, name);
	return path;
}

int proc_open(pid_t pid, const char *name, int flags)
{
	char path[PATH_BYTES];

	return open(proc_path(path, pid, name), flags | O_CLOEXEC);
}

char *proc_read(pid_t pid, const char *name, size_t *size_out)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	char path[PATH_BYTES];

	if (!file_read_at(AT_FDCWD, proc_path(path, pid, name), LARGEST_FILE_BYTES, &text))
		return NULL;
	if (size_out)
		*size_out = text.size;
	return buffer_take(&text);
}

char *proc_read_link(pid_t pid, const char *name)
{
	char path[PATH_BYTES], text[PATH_MAX];
	ssize_t length = readlink(proc_path(path, pid, name), text, sizeof(text));

	return length < 0 ? NULL : xstrndup(text, length);
}

const char *proc_field(const char *text, const char *key)
{
	size_t length = strlen(key);

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, key, length) == 0 && line[length] == ':')
			return line + length + 1 + strspn(line + length + 1, " \t");
	}
	return NULL;
}

int64_t proc_field_number(const char *text, const char *key)
{
	const char *value = proc_field(text, key);

	return value ? strtoll(value, NULL, 10) : -1;
}

pid_t proc_inner_pid(pid_t pid)
{
	AUTO_FREE char *status = proc_read(pid, "status", NULL);
	const char *next = proc_field(status, "NSpid");

	while (next && *next >= '0' && *next <= '9') {
		char *end;

		pid = (pid_t)strtol(next, &end, 10);
		next = end + strspn(end, " \t");
	}
	return pid;
}

bool proc_stat_parse(const char *text, struct proc_stat *stat_out)
{
	/* Numbered as in proc(5). The name may hold any byte, so fields count from its last ")". */
	enum {
		PARENT = 4,
		GROUP,
		SESSION,
		FLAGS = 9,
		USER = 14,
		SYSTEM,
		REAPED_USER,
		REAPED_SYSTEM,
		THREADS = 20,
		START = 22,
		PROCESSOR = 39
	};
	const char *open = strchr(text, '('), *close = strrchr(text, ')');
	uint64_t fields[PROCESSOR + 1];

	if (!open || !close || close < open || close[1] != ' ' || !close[2])
		return false;

	const char *next = close + 3;

	for (int i = PARENT; i <= PROCESSOR; i++) {
		if (*next++ != ' ')
			return false;
		for (fields[i] = 0; *next && *next != ' '; next++)
			fields[i] = 10 * fields[i] + (uint8_t)(*next - '0');
	}
	*stat_out = (struct proc_stat){
		.state = close[2],
		.parent = (pid_t)fields[PARENT],
		.group = (pid_t)fields[GROUP],
		.session = (pid_t)fields[SESSION],
		.flags = fields[FLAGS],
		.cpu_ticks = fields[USER] + fields[SYSTEM],
		.reaped_cpu_ticks = fields[REAPED_USER] + fields[REAPED_SYSTEM],
		.user_ticks = fields[USER],
		.threads = fields[THREADS],
		.start_ticks = fields[START],
		.processor = (int)fields[PROCESSOR],
	};
	memcpy(stat_out->name, open + 1,
	       MIN((size_t)(close - open - 1), sizeof(stat_out->name) - 1));
	return true;
}

bool proc_stat_read(pid_t pid, struct proc_stat *stat_out)
{
	AUTO_FREE char *text = proc_read(pid, "stat", NULL);

	if (!text)
		return false;
	errno = ESRCH;
	return proc_stat_parse(text, stat_out);
}

void pid_list_add_once(pid_list *list, pid_t id)
{
	vec_each(known, list) {
		if (*known == id)
			return;
	}
	vec_push(list, id);
}

bool proc_list_ids(int directory, pid_list *ids)
{
	_Alignas(struct dirent64) char entries[32768];
	ssize_t size;

	ids->count = 0;
	if (lseek(directory, 0, SEEK_SET) < 0)
		return false;
	while ((size = getdents64(directory, entries, sizeof(entries))) > 0) {
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

			if (id > 0)
				vec_push(ids, id);
			at += entry->d_reclen;
		}
	}
	return size == 0;
}

pid_t proc_live_thread(pid_t pid)
{
	AUTO_CLOSE int tasks = proc_open(pid, "task", O_RDONLY | O_DIRECTORY);
	pid_list tids = { 0 };
	pid_t live = 0;
	struct proc_stat stat;

	proc_list_ids(tasks, &tids);
	for (size_t i = 0; i < tids.count && !live; i++) {
		AUTO_FREE char *name = xasprintf("task/%d/stat", tids.items[i]);
		AUTO_FREE char *text = proc_read(pid, name, NULL);

		if (text && proc_stat_parse(text, &stat) && !(stat.flags & PROC_FLAG_EXITING))
			live = tids.items[i];
	}
	vec_deinit(&tids);
	return live;
}
