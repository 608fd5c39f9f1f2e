#include "cli/launching/users.h"

#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/sudo.h"
#include "base/vec.h"

struct user user_find(uid_t uid)
{
	FILE *file = fopen("/etc/passwd", "re");
	struct user user = { 0 };

	if (!file)
		return user;
	for (const struct passwd *entry; !user.name && (entry = fgetpwent(file));) {
		if (entry->pw_uid == uid)
			user = (struct user){ xstrdup(entry->pw_name), xstrdup(entry->pw_dir) };
	}
	fclose(file);
	return user;
}

void user_deinit(struct user *user)
{
	free(user->name);
	free(user->home);
}

static bool join_groups(const char *name, gid_t own_group)
{
	FILE *file = name ? fopen("/etc/group", "re") : NULL;
	VEC(gid_t) groups = { 0 };

	vec_push(&groups, own_group);
	for (const struct group *entry; file && (entry = fgetgrent(file));) {
		for (char **member = entry->gr_mem; *member; member++) {
			if (strcmp(*member, name) == 0 && entry->gr_gid != own_group)
				vec_push(&groups, entry->gr_gid);
		}
	}
	if (file)
		fclose(file);

	AUTO_FREE gid_t *items = groups.items;

	return setgroups(groups.count, items) == 0;
}

bool user_leave_sudo(struct error *err)
{
	static const char *const traces[] = { "SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME",
					      "SUDO_COMMAND" };
	uid_t uid = sudo_id("SUDO_UID");
	gid_t gid = sudo_id("SUDO_GID");

	if (uid == 0 || uid == (uid_t)-1 || gid == (gid_t)-1)
		return true;

	AUTO(user_deinit) struct user user = user_find(uid);
	const char *name = user.name ?: getenv("SUDO_USER");
	const char *home = user.home ?: getenv("SUDO_HOME");

	if (!join_groups(name, gid) || setresgid(gid, gid, gid) || setresuid(uid, uid, uid))
		return error_errno(err, "cannot become user %u, who ran sudo", uid);
	if (name) {
		setenv("USER", name, true);
		setenv("LOGNAME", name, true);
	}
	if (home)
		setenv("HOME", home, true);
	for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
		unsetenv(traces[i]);
	return true;
}
