#include "output/views/origin.h"

#include <inttypes.h>

static const char *text_of(const struct sample *sample, const char *key)
{
	const struct label *label = labels_find(sample->labels, sample->label_count, key);

	return label && label->text ? label->text : "";
}

/* Some producers write ids as text. */
static int64_t id_of(const struct sample *sample, const char *key)
{
	const struct label *label = labels_find(sample->labels, sample->label_count, key);

	if (!label)
		return 0;
	return label->text ? strtoll(label->text, NULL, 10) : label->number;
}

struct origin origin_of(const struct sample *sample)
{
	struct origin origin = { .pid = id_of(sample, LABEL_PID),
				 .tid = id_of(sample, LABEL_TID),
				 .process_name = text_of(sample, LABEL_PROCESS_NAME),
				 .thread_name = text_of(sample, LABEL_THREAD_NAME) };

	if (!origin.tid && strcmp(text_of(sample, LABEL_STATE), "parked") == 0)
		origin.thread_name = "[parked tasks]";
	return origin;
}

uint64_t origin_process_key(const struct origin *origin)
{
	return origin->pid ? hash_u64(origin->pid) : hash_text(origin->process_name);
}

uint64_t origin_thread_key(const struct origin *origin)
{
	return hash_combine(origin_process_key(origin),
			    origin->tid ? hash_u64(origin->tid) : hash_text(origin->thread_name));
}

static void add_named(struct buffer *out, const char *name, int64_t id)
{
	buffer_add_text(out, *name ? name : id ? "[unnamed]" : "[unknown]");
	if (id)
		buffer_printf(out, " (%" PRId64 ")", id);
}

void origin_add_process(struct buffer *out, const struct origin *origin)
{
	add_named(out, origin->process_name, origin->pid);
}

void origin_add_thread(struct buffer *out, const struct origin *origin)
{
	add_named(out, origin->thread_name, origin->tid);
}
