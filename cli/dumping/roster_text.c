#include "cli/dumping/roster_text.h"

#include <inttypes.h>

#include "output/views/about.h"
#include "output/views/frame.h"
#include "output/views/wording.h"

enum {
	NAMED_MEMBERS = 8,
	WIDEST_ALIGNED_NAME = 44,
};

static struct sample stack_of(const struct roster_group *group)
{
	return (struct sample){ .frames = group->frames.items, .depth = group->frames.count };
}

static void add_count(struct buffer *out, int64_t count, bool are_parked)
{
	buffer_printf(out, "%s %s%s", text_count(count).text, are_parked ? "task" : "thread",
		      count == 1 ? "" : "s");
}

static void add_process(struct buffer *out, const struct roster_member *member)
{
	text_add_printable(out, member->process_name);
	buffer_printf(out, " (PID %" PRId64 ")", member->pid);
}

static void add_member(struct buffer *out, const struct roster *roster,
		       const struct roster_member *member)
{
	if (member->tid)
		buffer_printf(out, "%" PRId64 " ", member->tid);
	buffer_add_byte(out, '"');
	text_add_printable(out, member->name);
	buffer_add_byte(out, '"');
	if (member->count > 1)
		buffer_printf(out, " x%" PRId64, member->count);
	if (roster->pids.count > 1) {
		buffer_add_text(out, " of ");
		add_process(out, member);
	}
}

static void add_heading(struct buffer *out, const struct roster *roster,
			const struct roster_group *group)
{
	if (group->count == 1) {
		buffer_add_text(out, group->is_parked ? "Task " : "Thread ");
		add_member(out, roster, group->members.items);
	} else {
		add_count(out, group->count, group->is_parked);
	}
	buffer_printf(out, ": %s%s%s", *group->state ? group->state : "state unknown",
		      *group->syscall ? " in " : "", group->syscall);
}

static void add_members(struct buffer *out, const struct roster *roster,
			const struct roster_group *group)
{
	int64_t rest = group->count;

	for (size_t i = 0; i < MIN(group->members.count, NAMED_MEMBERS); i++) {
		buffer_add_text(out, i ? ", " : "  ");
		add_member(out, roster, &group->members.items[i]);
		rest -= group->members.items[i].count;
	}
	if (rest)
		buffer_printf(out, " and %s more", text_count(rest).text);
	buffer_add_byte(out, '\n');
}

static void add_frame(struct buffer *out, struct frame frame, size_t name_width)
{
	AUTO_FREE char *module = frame_module(frame);
	const char *file = frame.line->function->file;

	buffer_add_text(out, "    ");

	size_t used = wording_add_fitted(out, frame_name(frame), SIZE_MAX);

	if (*file || *module)
		buffer_printf(out, "%*s  ", (int)(name_width - MIN(used, name_width)), "");
	text_add_printable(out, *file ? file : module);
	if (*file && frame.line->number)
		buffer_printf(out, ":%" PRId64, frame.line->number);
	buffer_add_text(out, frame_style(frame) == STYLE_INLINED ? " (inlined)\n" : "\n");
}

static void add_frames(struct buffer *out, const struct roster_group *group)
{
	struct sample stack = stack_of(group);
	size_t name_width = 0;

	frame_each(frame, &stack) {
		size_t width = wording_width(frame_name(frame));

		name_width = width > WIDEST_ALIGNED_NAME ? name_width : MAX(name_width, width);
	}
	frame_each(frame, &stack)
		add_frame(out, frame, name_width);
}

void roster_add_text(struct buffer *out, const struct roster *roster, bool bold)
{
	if (roster->pids.count == 1)
		add_process(out, roster->groups.items[0]->members.items);
	else
		buffer_printf(out, "%zu processes", roster->pids.count);
	buffer_add_text(out, ": ");
	add_count(out, roster->thread_count, false);
	if (roster->task_count) {
		buffer_add_text(out, " and ");
		add_count(out, roster->task_count, true);
	}
	buffer_add_byte(out, '\n');
	vec_each(group, &roster->groups) {
		buffer_add_text(out, bold ? "\n\033[1m" : "\n");
		add_heading(out, roster, *group);
		buffer_add_text(out, bold ? "\033[0m\n" : "\n");
		if ((*group)->count > 1)
			add_members(out, roster, *group);
		add_frames(out, *group);
	}
}

static void add_json_member(struct buffer *out, const struct roster_member *member)
{
	buffer_printf(out, "{\"pid\":%" PRId64 ",\"%s\":%" PRId64, member->pid,
		      member->tid ? "tid" : "count", member->tid ?: member->count);
	json_add_next_member(out, "process_name", member->process_name);
	json_add_next_member(out, "name", member->name);
	buffer_add_byte(out, '}');
}

static void add_json_frame(struct buffer *out, struct frame frame)
{
	AUTO_FREE char *module = frame_module(frame);

	buffer_add_text(out, "{\"function\":");
	text_add_json(out, frame_name(frame));
	json_add_next_member(out, "file", frame.line->function->file);
	buffer_printf(out, ",\"line\":%" PRId64, frame.line->number);
	json_add_next_member(out, "module", module);
	json_add_next_member(out, "kind", frame_style_name(frame_style(frame)));
	buffer_add_byte(out, '}');
}

static void add_json_group(struct buffer *out, const struct roster_group *group)
{
	struct sample stack = stack_of(group);
	const char *separator = "";

	buffer_printf(out, "{\"count\":%" PRId64, group->count);
	json_add_next_member(out, "state", group->state);
	json_add_next_member(out, "syscall", group->syscall);
	buffer_add_text(out, group->is_parked ? ",\"threads\":[],\"tasks\":["
					      : ",\"tasks\":[],\"threads\":[");
	vec_each(member, &group->members) {
		buffer_add_text(out, member == group->members.items ? "" : ",");
		add_json_member(out, member);
	}
	buffer_add_text(out, "],\"frames\":[");
	frame_each(frame, &stack) {
		buffer_add_text(out, separator);
		add_json_frame(out, frame);
		separator = ",";
	}
	buffer_add_text(out, "]}");
}

void roster_add_json(struct buffer *out, const struct roster *roster, struct notes *notes)
{
	const char *note;

	buffer_add_text(out, "{\"stacks\":[");
	vec_each(group, &roster->groups) {
		buffer_add_text(out, group == roster->groups.items ? "\n" : ",\n");
		add_json_group(out, *group);
	}
	buffer_add_text(out, "\n],\"notes\":[");
	for (size_t i = 0; (note = notes_get(notes, i)); i++) {
		buffer_add_text(out, i ? "," : "");
		text_add_json(out, note);
	}
	buffer_add_text(out, "]}\n");
}
