#include "cli/finding/family.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/finding/forks.h"

enum {
	MOST_GENERATIONS = 4096
};

void family_init(struct family *family, bool listens)
{
	*family = (struct family){ .forks_fd = listens ? forks_open() : -1 };
}

void family_deinit(struct family *family)
{
	forks_close(family->forks_fd);
	map_deinit(&family->kin);
	vec_deinit(&family->members);
}

static uint64_t all_ticks(const struct proc_stat *stat)
{
	return stat->cpu_ticks + stat->reaped_cpu_ticks;
}

static void add_member(struct family *family, struct resident *resident, bool is_newborn)
{
	struct member member = {
		.pid = resident->pid,
		.start_ticks = resident->stat.start_ticks,
		.is_heeded = true,
	};
	struct proc_stat stat = resident->stat;

	if (!is_newborn && census_read_again(member.pid, member.start_ticks, &stat))
		member.base_ticks = member.cpu_ticks = all_ticks(&stat);
	resident->in_family = true;
	if (family->forks_fd >= 0)
		map_put(&family->kin, member.pid, true);
	vec_push(&family->members, member);
}

void family_found(struct family *family, struct resident *founder)
{
	if (!founder->in_family)
		add_member(family, founder, false);
}

static struct resident *find_elder(const struct census *census, const struct resident *resident,
				   pid_t pid)
{
	struct resident *elder = census_find(census, pid);

	return elder && elder != resident && elder->stat.start_ticks <= resident->stat.start_ticks
		       ? elder
		       : NULL;
}

/*
 * The nearest known ancestor. A parent in another session has only adopted the process, which
 * descends from the leader of its session, and within that most likely from its group's.
 */
static struct resident *find_ancestor(const struct census *census, const struct resident *resident)
{
	const struct proc_stat *stat = &resident->stat;
	struct resident *parent = find_elder(census, resident, stat->parent);

	if (parent && (parent->in_family || parent->stat.session == stat->session))
		return parent;
	return find_elder(census, resident, stat->group)
		       ?: find_elder(census, resident, stat->session) ?: parent;
}

static void consider(struct family *family, const struct census *census, struct resident *resident,
		     bool is_newborn, pid_list *joined)
{
	VEC(struct resident *) line = { 0 };
	bool is_kin = false;

	while (resident && !resident->in_family && resident->pid != getpid() && !is_kin &&
	       line.count < MOST_GENERATIONS) {
		vec_push(&line, resident);
		is_kin = map_get(&family->kin, resident->pid);
		resident = find_ancestor(census, resident);
	}
	is_kin |= resident && resident->in_family;
	while (is_kin && line.count) {
		resident = line.items[--line.count];
		add_member(family, resident, is_newborn && resident->seen_ns);
		vec_push(joined, resident->pid);
		family->descendant_count++;
	}
	vec_deinit(&line);
}

void family_grow(struct family *family, const struct census *census, bool everyone,
		 pid_list *joined)
{
	forks_follow(family->forks_fd, &family->kin);
	vec_each(pid, &census->newcomers)
		consider(family, census, census_find(census, *pid), true, joined);
	if (everyone) {
		map_each(slot, &census->residents)
			consider(family, census, slot->pointer, false, joined);
	}
}

/* Parents are read first, so a child that is reaped meanwhile is missed, never counted twice. */
int64_t family_measure_cpu_ns(struct family *family, const struct census *census)
{
	int64_t living_ticks = 0;
	size_t kept = 0;

	vec_each(member, &family->members) {
		struct proc_stat stat;

		if (!census_read_again(member->pid, member->start_ticks, &stat)) {
			family->departed_ticks +=
				(int64_t)((member->is_heeded ? 0 : member->cpu_ticks) -
					  member->base_ticks);
			continue;
		}

		const struct resident *parent = census_find(census, stat.parent);

		member->is_heeded = parent && parent->in_family;
		member->cpu_ticks = all_ticks(&stat);
		living_ticks += (int64_t)(member->cpu_ticks - member->base_ticks);
		family->members.items[kept++] = *member;
	}
	family->members.count = kept;
	return (living_ticks + family->departed_ticks) * (NS_PER_S / sysconf(_SC_CLK_TCK));
}
