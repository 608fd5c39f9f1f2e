#include "output/upload/uploader.h"

#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "output/upload/shelf.h"

enum {
	LONGEST_LABEL = 1000,
	FINISH_POLL_MS = 5,
};

struct route {
	struct server server;
	struct courier *courier;
};

struct uploader {
	struct sink sink;
	struct courier_options courier_options;
	tag_list tags;
	struct tally *tally;
	size_t route_count;
	struct route routes[];
};

bool uploader_check_label(const char *label, struct error *err)
{
	size_t length =
		strspn(label, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");

	if (!length || label[length] != '=' || !label[length + 1] || strspn(label, "0123456789") ||
	    text_starts_with(label, "__"))
		return error_set(
			err,
			"'%s' is not KEY=VALUE. A key is letters, digits and _, and starts "
			"with neither a digit nor __",
			label);
	if (strlen(label) > LONGEST_LABEL || !utf8_is_valid(label, strlen(label)))
		return error_set(err, "a label must be UTF-8, and at most %d bytes", LONGEST_LABEL);
	return true;
}

static void offer_tag(tag_list *tags, const char *key, const char *value)
{
	AUTO(buffer_deinit) struct buffer tag = { 0 };

	if (!value || !*value)
		return;
	buffer_printf(&tag, "%s=", key);
	text_add_repaired(&tag, value, strnlen(value, LONGEST_LABEL / 4));
	tags_offer(tags, buffer_text(&tag));
}

void uploader_offer_service(struct uploader *uploader, const char *name)
{
	offer_tag(&uploader->tags, TAG_SERVICE, name);
}

static void offer_first_label(const struct tally *tally, const char *label_key, const char *tag_key,
			      tag_list *tags)
{
	AUTO(tally_cursor_deinit) struct tally_cursor cursor = { 0 };
	const struct label *label = NULL;
	struct sample sample;

	if (tally_next(tally, &cursor, &sample))
		label = labels_find(sample.labels, sample.label_count, label_key);
	offer_tag(tags, tag_key, label ? label->text : NULL);
}

/* The user's labels; then those of a profile that was saved or recorded with some; then defaults.
 */
static void gather_tags(const struct uploader *uploader, tag_list *tags)
{
	const struct tally *tally = uploader->tally;
	const struct mapping *program = tally->header.main_mapping;
	char host[256] = { 0 };

	vec_each(tag, &uploader->tags)
		tags_offer(tags, *tag);
	for (size_t i = 0; i < tally->footer.comment_count && tags->count < UPLOAD_LABELS_MAX + 2;
	     i++) {
		const char *comment = tally->footer.comments[i];

		if (text_starts_with(comment, TAG_COMMENT_PREFIX) &&
		    uploader_check_label(comment + strlen(TAG_COMMENT_PREFIX),
					 &(struct error){ 0 }))
			tags_offer(tags, comment + strlen(TAG_COMMENT_PREFIX));
	}
	offer_first_label(tally, TAG_SERVICE, TAG_SERVICE, tags);
	offer_first_label(tally, LABEL_PROCESS_NAME, TAG_SERVICE, tags);
	offer_tag(tags, TAG_SERVICE, program ? path_basename(program->path) : NULL);
	offer_tag(tags, TAG_SERVICE, "unknown");
	offer_first_label(tally, TAG_HOST, TAG_HOST, tags);
	gethostname(host, sizeof(host) - 1);
	offer_tag(tags, TAG_HOST, host);
}

static void send_profile(const struct tally *tally, const tag_list *tags, const struct route *route)
{
	const struct protocol *protocol = route->server.protocol;
	struct column_set sets[COLUMN_SETS_MAX] = {
		{ .count = tally->header.type_count, .period_type = tally->header.period_type },
	};
	struct parcel_list pieces = { 0 };

	for (size_t i = 0; i < sets->count; i++) {
		sets->columns[i] = i;
		sets->types[i] = tally->header.types[i];
	}

	size_t set_count = protocol->choose_columns ? protocol->choose_columns(sets) : 1;

	for (size_t i = 0; i < set_count; i++)
		pieces_cut(tally, &sets[i], &protocol->limits, tags, &pieces);
	courier_take(route->courier, &pieces);
}

static struct uploader *uploader_of(struct sink *sink)
{
	return CONTAINER_OF(sink, struct uploader, sink);
}

static bool upload_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	struct tally *tally = uploader_of(sink)->tally = tally_create(TALLY_LIMIT_BYTES);

	return tally->sink.begin(&tally->sink, header, err);
}

static bool upload_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	struct tally *tally = uploader_of(sink)->tally;

	return tally->sink.sample(&tally->sink, sample, err);
}

static bool upload_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	AUTO(tags_deinit) tag_list tags = { 0 };
	struct uploader *uploader = uploader_of(sink);

	uploader->tally->sink.end(&uploader->tally->sink, footer, err);
	gather_tags(uploader, &tags);
	for (size_t i = 0; i < uploader->route_count; i++)
		send_profile(uploader->tally, &tags, &uploader->routes[i]);
	tally_destroy(TAKE(uploader->tally));
	return true;
}

static bool open_routes(struct uploader *uploader, const struct upload_options *options,
			const struct secrets_file *secrets, struct error *err)
{
	const char *ca_file = options->courier.ca_file;

	if (ca_file && access(ca_file, R_OK))
		return error_errno(err, "cannot read the certificate authority in %s", ca_file);
	for (size_t i = 0; i < options->address_count; i++) {
		struct route *route = &uploader->routes[uploader->route_count++];

		if (!server_parse(options->addresses[i], &route->server, err) ||
		    !server_load_secrets(&route->server, secrets, err) ||
		    !(route->courier =
			      courier_create(&route->server, &uploader->courier_options, err)))
			return false;
	}
	server_unset_secrets();
	return shelf_check(options->courier.shelf, err);
}

struct uploader *uploader_create(const struct upload_options *options, struct error *err)
{
	struct uploader *uploader =
		xcalloc(1, sizeof(*uploader) + options->address_count * sizeof(struct route));

	uploader->sink =
		(struct sink){ .begin = upload_begin, .sample = upload_sample, .end = upload_end };
	uploader->courier_options = options->courier;
	for (size_t i = 0; i < options->label_count; i++) {
		if (text_starts_with(options->labels[i], "service="))
			uploader_offer_service(uploader, options->labels[i] + strlen("service="));
		else
			tags_offer(&uploader->tags, options->labels[i]);
	}

	struct secrets_file *secrets = NULL;
	bool opened = (!options->secrets_file ||
		       (secrets = secrets_file_read(options->secrets_file, err))) &&
		      open_routes(uploader, options, secrets, err);

	secrets_file_destroy(secrets);
	if (opened)
		return uploader;
	uploader_destroy(uploader);
	return NULL;
}

void uploader_destroy(struct uploader *uploader)
{
	if (!uploader)
		return;
	for (size_t i = 0; i < uploader->route_count; i++) {
		courier_destroy(uploader->routes[i].courier);
		server_deinit(&uploader->routes[i].server);
	}
	tally_destroy(uploader->tally);
	tags_deinit(&uploader->tags);
	free(uploader);
}

struct sink *uploader_sink(struct uploader *uploader)
{
	return &uploader->sink;
}

static void describe_failure(const struct uploader *uploader, const struct route *route,
			     struct buffer *out)
{
	const struct courier_totals *totals = courier_totals(route->courier);

	if (!totals->saved && !totals->lost)
		return;
	buffer_printf(out, "%snot everything was delivered to %s (%s).", out->size ? " Also " : "",
		      route->server.address,
		      *totals->last_failure.text ? totals->last_failure.text : "there was no time");
	if (totals->lost)
		buffer_printf(out, " Lost for want of room: %s.", text_count(totals->lost).text);
	if (totals->saved)
		buffer_printf(out,
			      " Saved in %s: %s. Send each with: sampler convert FILE --upload %s",
			      uploader->courier_options.shelf, text_count(totals->saved).text,
			      route->server.address);
}

bool uploader_finish(struct uploader *uploader, int hurry_fd, struct error *err)
{
	AUTO(buffer_deinit) struct buffer failures = { 0 };

	for (bool done = false, hurry = false; !done;) {
		done = true;
		for (size_t i = 0; i < uploader->route_count; i++) {
			courier_close(uploader->routes[i].courier, hurry);
			done &= courier_is_done(uploader->routes[i].courier);
		}
		if (!done)
			hurry |= poll(&(struct pollfd){ hurry ? -1 : hurry_fd, POLLIN, 0 }, 1,
				      FINISH_POLL_MS) > 0;
	}
	for (size_t i = 0; i < uploader->route_count; i++)
		describe_failure(uploader, &uploader->routes[i], &failures);
	return !failures.size || error_set(err, "%s", buffer_text(&failures));
}

void uploader_add_summary(const struct uploader *uploader, struct buffer *out)
{
	for (const struct route *route = uploader->routes;
	     route < uploader->routes + uploader->route_count; route++) {
		int64_t delivered = courier_totals(route->courier)->delivered;

		if (!delivered)
			continue;
		buffer_printf(out, "Sent:      %s profile%s to ", text_count(delivered).text,
			      delivered == 1 ? "" : "s");
		text_add_printable(out, route->server.address);
		buffer_add_byte(out, '\n');
	}
}
