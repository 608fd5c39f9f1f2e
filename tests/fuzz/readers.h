/* What the readers' fuzzers share: an input goes through a reader, a merge and the writers. */
#pragma once

#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "output/output.h"
#include "output/read.h"
#include "output/readers/reading.h"
#include "profile/merge.h"
#include "profile/tee.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void check_text(const char *text)
{
	assert(text && utf8_is_valid(text, strlen(text)));
}

static bool check_header(struct sink *sink, const struct profile_header *header, struct error *err)
{
	(void)sink;
	(void)err;
	assert(header->type_count >= 1 && header->type_count <= VALUES_MAX);
	for (size_t i = 0; i < header->type_count; i++) {
		check_text(header->types[i].name);
		check_text(header->types[i].unit);
	}
	check_text(header->title);
	return true;
}

static bool check_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	(void)sink;
	(void)err;
	assert(sample->depth >= 1 && sample->depth <= READ_DEPTH_MAX);
	assert(sample->time_ns >= 0 || sample->time_ns == SAMPLE_NO_TIME);
	check_text(location_name(sample->frames[0]));
	for (size_t i = 0; i < sample->label_count; i++) {
		check_text(sample->labels[i].key);
		check_text(sample->labels[i].text ?: "");
	}
	return true;
}

/* Inputs of other formats are kept out of the corpus, unless they are gzipped or UTF-16. */
static int fuzz_reader(bool (*recognises)(struct cursor head), const uint8_t *bytes, size_t size)
{
	static const char *const formats[] = { "pprof", "folded", "speedscope", "chrome" };

	if (!size || (!recognises(cursor_over(bytes, size)) && *bytes != 0x1f && *bytes < 0xef))
		return -1;

	AUTO_CLOSE int fd = memfd_create("input", 0);
	struct sink checker = { .begin = check_header, .sample = check_sample };
	struct error err;
	struct sink *output =
		output_open("/dev/null", formats[size % ARRAY_SIZE(formats)], NULL, &err);
	struct sink *tee = tee_create((struct sink *[]){ &checker, output }, 2);
	struct sink *merge = merge_create(tee, NULL);

	if (file_write_all(fd, bytes, size) && lseek(fd, 0, SEEK_SET) == 0 &&
	    read_profile(fd, "input", merge, NULL, &err))
		merge_finish(merge, &err);
	sink_destroy(merge);
	sink_destroy(tee);
	sink_destroy(output);
	return 0;
}
