/* Users as /etc/passwd and /etc/group have them: a static program cannot use NSS. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct user {
	char *name, *home; /* NULL if the user is not listed. */
};

struct user user_find(uid_t uid);
void user_deinit(struct user *user);

/* Under sudo, takes on the ids, groups and home of the user who ran it, for good. */
bool user_leave_sudo(struct error *err);
