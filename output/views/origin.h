/* The process and the thread that a sample came from, as far as its labels tell. */
#pragma once

#include "base/buffer.h"
#include "profile/sample.h"

/* It points into the sample's labels. */
struct origin {
	int64_t pid, tid;			/* 0 if unknown. */
	const char *process_name, *thread_name; /* Empty if unknown. */
};

struct origin origin_of(const struct sample *sample);

/* Equal within one process or thread, also after it is renamed. */
uint64_t origin_process_key(const struct origin *origin);
uint64_t origin_thread_key(const struct origin *origin);

/* These append "name (id)", or what is known of that. The names are untrusted. */
void origin_add_process(struct buffer *out, const struct origin *origin);
void origin_add_thread(struct buffer *out, const struct origin *origin);
