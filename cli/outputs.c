#include "cli/outputs.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "cli/windows.h"
#include "output/output.h"
#include "output/upload/uploader.h"
#include "profile/tee.h"

#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
#define UPLOAD_WINDOW_NS (60 * NS_PER_S)
#define UPLOAD_TIMEOUT_NS (10 * NS_PER_S)
#define UNDELIVERED_FOLDER "sampler-undelivered"

struct file {
	char *given_path, *path; /* The second is the present window's. */
	window_files kept;
};

struct outputs {
	struct sink sink;
	const struct options *options;
	struct notes *notes;
	struct uploader *uploader; /* NULL without --upload. */

	VEC(struct file) files;
	VEC(struct sink *) sinks; /* One for each file, and then the uploader's. */
	struct sink *tee;
	int64_t window_count;
	_Atomic uint64_t size_bytes;

	struct intern label_keys;
	VEC(struct label) labels; /* Those of --label, and after them the present sample's own. */
};

int outputs_check_options(const struct options *options, const char *command_name)
{
	const struct upload_choices *upload = &options->upload;
	struct error err;

	if (options->every_ns && options->every_ns < SHORTEST_WINDOW_NS)
		error_set(&err, "--every: a window lasts at least 100ms");
	else if (options->keep && !options->every_ns)
		error_set(&err, "--keep counts windows, so it needs --every");
	else if (options->keep && upload->addresses.count && !options->outputs.count)
		error_set(&err,
			  "--keep counts files, and with --upload none is written. Add -o FILE");
	else if (!upload->addresses.count && (upload->auth_file || upload->ca_file ||
					      upload->timeout_ns || upload->undelivered))
		error_set(
			&err,
			"--upload-auth, --upload-ca, --upload-timeout and --undelivered need --upload");
	else
		return EXIT_DONE;
	return say_wrong_usage(command_name, &err);
}

int64_t outputs_window_ns(const struct options *options)
{
	bool only_uploads = options->upload.addresses.count && !options->outputs.count;

	return options->every_ns ?: only_uploads ? UPLOAD_WINDOW_NS : 0;
}

static struct outputs *outputs_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct outputs, sink);
}

static void close_files(struct outputs *outputs)
{
	sink_destroy(TAKE(outputs->tee));
	for (size_t i = 0; i < MIN(outputs->sinks.count, outputs->files.count); i++)
		sink_destroy(outputs->sinks.items[i]);
	outputs->sinks.count = 0;
}

static bool open_files(struct outputs *outputs, int64_t start_unix_ns, struct error *err)
{
	close_files(outputs);
	vec_each(file, &outputs->files) {
		free(file->path);
		file->path = outputs->options->every_ns
				     ? window_path(file->given_path, start_unix_ns,
						   outputs->window_count + 1)
				     : xstrdup(file->given_path);

		struct sink *output =
			output_open(file->path, outputs->options->format, outputs->notes, err);

		if (!output)
			return false;
		vec_push(&outputs->sinks, output);
	}
	if (!output_check_distinct(outputs->sinks.items, outputs->sinks.count, err))
		return false;
	if (outputs->uploader)
		vec_push(&outputs->sinks, uploader_sink(outputs->uploader));
	outputs->tee = tee_create(outputs->sinks.items, outputs->sinks.count);
	return true;
}

static bool begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct outputs *outputs = outputs_of(sink);

	if (outputs->options->every_ns && !open_files(outputs, header->start_unix_ns, err))
		return false;
	return outputs->tee->begin(outputs->tee, header, err);
}

static bool add_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct outputs *outputs = outputs_of(sink);
	size_t given = outputs->options->labels.count;
	struct sample labelled = *sample;

	if (given) {
		outputs->labels.count = given;
		for (size_t i = 0; i < sample->label_count; i++) {
			if (!labels_find(outputs->labels.items, given, sample->labels[i].key))
				vec_push(&outputs->labels, sample->labels[i]);
		}
		labelled.labels = outputs->labels.items;
		labelled.label_count = outputs->labels.count;
	}
	return outputs->tee->sample(outputs->tee, &labelled, err);
}

static bool flush(struct sink *sink, const struct profile_footer *so_far, struct error *err)
{
	struct outputs *outputs = outputs_of(sink);
	bool flushed = outputs->tee->flush(outputs->tee, so_far, err);
	uint64_t size_bytes = 0;

	for (size_t i = 0; i < outputs->files.count; i++)
		size_bytes += output_size_bytes(outputs->sinks.items[i]);
	outputs->size_bytes = size_bytes;
	return flushed;
}

static bool end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	struct outputs *outputs = outputs_of(sink);

	if (!outputs->tee->end(outputs->tee, footer, err))
		return false;
	outputs->window_count++;
	vec_each(file, &outputs->files) {
		if (outputs->options->keep)
			window_files_add(&file->kept, file->path, outputs->options->keep);
	}
	return true;
}

struct outputs *outputs_create(const struct options *options, struct error *err)
{
	const struct upload_choices *choices = &options->upload;
	struct upload_options upload = {
		.addresses = choices->addresses.items,
		.address_count = choices->addresses.count,
		.labels = options->labels.items,
		.label_count = options->labels.count,
		.secrets_file = choices->auth_file,
		.courier = { choices->ca_file, choices->undelivered ?: UNDELIVERED_FOLDER,
			     choices->timeout_ns ?: UPLOAD_TIMEOUT_NS,
			     options->quiet ? NULL : say },
	};
	struct outputs outputs = { .sink = { begin, add_sample, flush, end, NULL },
				   .options = options };

	if (upload.address_count && !(outputs.uploader = uploader_create(&upload, err)))
		return NULL;
	vec_each(label, &options->labels) {
		size_t length = strcspn(*label, "=");
		AUTO_FREE char *key = xstrndup(*label, length);

		vec_push(&outputs.labels,
			 { intern_text(&outputs.label_keys, key), .text = *label + length + 1 });
	}
	return xmemdup(&outputs, sizeof(outputs));
}

void outputs_destroy(struct outputs *outputs)
{
	if (!outputs)
		return;
	close_files(outputs);
	uploader_destroy(outputs->uploader);
	vec_each(file, &outputs->files) {
		free(file->given_path);
		free(file->path);
		window_files_deinit(&file->kept);
	}
	vec_deinit(&outputs->files);
	vec_deinit(&outputs->sinks);
	vec_deinit(&outputs->labels);
	intern_deinit(&outputs->label_keys);
	free(outputs);
}

bool outputs_open(struct outputs *outputs, const char *default_path, const char *service,
		  struct notes *notes, struct error *err)
{
	outputs->notes = notes;
	vec_each(path, &outputs->options->outputs) {
		if (outputs->options->every_ns && !window_check_path(*path, err))
			return false;
		vec_push(&outputs->files, { .given_path = xstrdup(*path) });
	}
	if (outputs->uploader)
		uploader_offer_service(outputs->uploader, service);
	else if (!outputs->files.count)
		vec_push(&outputs->files, { .given_path = xstrdup(default_path) });
	return open_files(outputs, clock_read_ns(CLOCK_REALTIME), err);
}

struct sink *outputs_sink(struct outputs *outputs)
{
	return &outputs->sink;
}

uint64_t outputs_size_bytes(const struct outputs *outputs)
{
	return outputs->size_bytes;
}

bool outputs_finish(struct outputs *outputs, int hurry_fd, bool succeeded, struct error *err)
{
	struct error failure;

	if (!outputs->uploader || uploader_finish(outputs->uploader, hurry_fd, &failure))
		return succeeded;
	return succeeded ? error_set(err, "%s", failure.text)
			 : error_advise(err, "Also %s", failure.text);
}

void outputs_show_summary(const struct outputs *outputs)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int keep = outputs->options->keep;

	for (size_t i = 0; i < MIN(outputs->sinks.count, outputs->files.count); i++) {
		if (output_is_published(outputs->sinks.items[i]))
			summary_show_output(outputs->files.items[i].path, outputs->sinks.items[i]);
	}
	if (outputs->files.count && outputs->window_count > 1) {
		buffer_printf(&text, "Windows:   that is the last of %s",
			      text_count(outputs->window_count).text);
		if (keep && keep < outputs->window_count)
			buffer_printf(&text, ", of which %d are kept", keep);
		buffer_add_text(&text, ". 'sampler convert' merges them\n");
	}
	if (outputs->uploader)
		uploader_add_summary(outputs->uploader, &text);
	file_write_all(STDERR_FILENO, text.bytes, text.size);
}
