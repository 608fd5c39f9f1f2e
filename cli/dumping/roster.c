#include "cli/dumping/roster.h"

#include "output/views/frame.h"

static int64_t number_of(const struct sample *sample, const char *key)
{
	const struct label *label = labels_find(sample->labels, sample->label_count, key);

	return label ? label->number : 0;
}

static const char *text_of(struct roster *roster, const struct sample *sample, const char *key)
{
	const struct label *label = labels_find(sample->labels, sample->label_count, key);

	return catalog_text(&roster->catalog, label ? label->text : NULL);
}

/* Addresses are left out: they differ between processes that run the same code. */
static struct roster_group *find_group(struct roster *roster, const struct sample *sample)
{
	const char *state = text_of(roster, sample, LABEL_STATE);
	const char *syscall = text_of(roster, sample, LABEL_SYSCALL);
	uint64_t key = hash_combine(hash_text(state), hash_text(syscall));

	frame_each(frame, sample)
		key = hash_combine(key, frame_digest(frame, true));

	struct roster_group *group = map_get_pointer(&roster->groups_by_key, key);

	if (group)
		return group;
	group = xmalloc(sizeof(*group));
	*group = (struct roster_group){ .state = state, .syscall = syscall };
	for (size_t i = 0; i < sample->depth; i++)
		vec_push(&group->frames, catalog_adopt(&roster->catalog, sample->frames[i]));
	map_put_pointer(&roster->groups_by_key, key, group);
	return group;
}

static void enrol(struct roster *roster, struct roster_entry entry)
{
	struct roster_group *group = entry.group;
	int64_t tid = entry.member.tid;

	if (!group->count)
		vec_push(&roster->groups, group);
	if (tid)
		map_put(&roster->tids, tid, true);
	map_put(&roster->pids, entry.member.pid, true);
	vec_push(&group->members, entry.member);
	group->is_parked = !tid;
	group->count += entry.member.count;
	*(tid ? &roster->thread_count : &roster->task_count) += entry.member.count;
}

static bool is_stackless(const struct sample *sample)
{
	return sample->depth == 1 &&
	       strcmp(sample->frames[0]->lines[0].function->name, FRAME_UNSAMPLED) == 0;
}

static bool roster_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct roster *roster = CONTAINER_OF(sink, struct roster, sink);
	int64_t tid = number_of(sample, LABEL_TID);

	(void)err;
	if (!sample->values[VALUE_SAMPLES] || map_get(&roster->tids, tid))
		return true;

	struct roster_group *group = find_group(roster, sample);
	struct roster_member member = {
		.pid = number_of(sample, LABEL_PID),
		.tid = tid,
		.count = tid ? 1 : sample->values[VALUE_SAMPLES],
		.process_name = text_of(roster, sample, LABEL_PROCESS_NAME),
		.name = text_of(roster, sample, tid ? LABEL_THREAD_NAME : LABEL_TASK),
	};

	if (is_stackless(sample))
		vec_push(&roster->stackless, { group, member });
	else
		enrol(roster, (struct roster_entry){ group, member });
	return true;
}

static int compare_members(const void *left, const void *right)
{
	const struct roster_member *a = left, *b = right;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid) ?: strverscmp(a->name, b->name);
}

static void sort_and_merge_members(struct roster_group *group)
{
	struct roster_member *members = group->members.items;
	size_t kept = 0;

	vec_sort(&group->members, compare_members);
	vec_each(member, &group->members) {
		if (kept && compare_members(&members[kept - 1], member) == 0)
			members[kept - 1].count += member->count;
		else
			members[kept++] = *member;
	}
	group->members.count = kept;
}

static int rank(const struct roster_group *group)
{
	if (group->is_parked)
		return 2;
	return strcmp(group->state, "sleeping") == 0;
}

/* What runs or is stuck comes before what sleeps, and the odd one out before the crowd. */
static int compare_groups(const void *left, const void *right)
{
	const struct roster_group *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(rank(a), rank(b))	   ?:
	       COMPARE(a->count, b->count) ?:
					     compare_members(a->members.items, b->members.items);
}

static bool roster_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	(void)sink, (void)header, (void)err;
	return true;
}

static bool roster_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct roster *roster = CONTAINER_OF(sink, struct roster, sink);

	(void)footer, (void)err;
	vec_each(entry, &roster->stackless) {
		if (!map_get(&roster->tids, entry->member.tid)) {
			enrol(roster, *entry);
			roster->stackless_count++;
		}
	}
	vec_each(group, &roster->groups)
		sort_and_merge_members(*group);
	vec_sort(&roster->groups, compare_groups);
	return true;
}

static void roster_destroy(struct sink *sink)
{
	roster_deinit(CONTAINER_OF(sink, struct roster, sink));
}

void roster_init(struct roster *roster)
{
	*roster = (struct roster){ .sink = { .begin = roster_begin,
					     .sample = roster_sample,
					     .end = roster_end,
					     .destroy = roster_destroy } };
}

void roster_deinit(struct roster *roster)
{
	map_each(slot, &roster->groups_by_key) {
		struct roster_group *group = slot->pointer;

		vec_deinit(&group->frames);
		vec_deinit(&group->members);
		free(group);
	}
	vec_deinit(&roster->stackless);
	vec_deinit(&roster->groups);
	map_deinit(&roster->pids);
	map_deinit(&roster->groups_by_key);
	map_deinit(&roster->tids);
	catalog_deinit(&roster->catalog);
}
