/* The names that a process goes by. They are untrusted text. */
#pragma once

#include "base/proc.h"
#include "unwind/runtimes/survey.h"

enum {
	KERNEL_NAME_LENGTH = 15
};

/* The most telling first, and none twice. */
typedef VEC(char *) name_list;

/* What a process says about itself. */
struct naming {
	const char *kernel_name;
	const char *executable;	  /* Its path; NULL if that cannot be read. */
	const char *const *words; /* Its command line; ends in NULL. */
};

void names_derive(const struct naming *naming, name_list *names);

/* Appends at least one name, unless the process has made them all empty. */
void names_read(pid_t pid, const struct proc_stat *stat, name_list *names);

/* Appends those that its runtime knows, such as a main class. */
void names_add_surveyed(name_list *names, const struct survey *survey);

/* Appends the first `length` bytes, unless they are none or the list has them. */
void names_add(name_list *names, const char *name, size_t length);

bool names_have(const name_list *names, const char *name);
void names_deinit(name_list *names);

/* How unlike the wanted name another is, from 0 up; negative if it is not worth offering. */
int names_distance(const char *wanted, const char *name);
