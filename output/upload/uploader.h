/* Sends profiles to servers. */
#pragma once

#include "output/upload/courier.h"

struct upload_options {
	const char *const *addresses; /* KIND+URL */
	size_t address_count;
	const char *const *labels; /* KEY=VALUE, checked by uploader_check_label(). */
	size_t label_count;
	const char *secrets_file; /* May be NULL. */
	struct courier_options courier;
};

enum {
	UPLOAD_LABELS_MAX = 20
};

/* Whether every kind of server takes this KEY=VALUE. */
bool uploader_check_label(const char *label, struct error *err);

/* Call it while the program has one thread. It takes the secrets out of the environment. */
struct uploader *uploader_create(const struct upload_options *options, struct error *err);
void uploader_destroy(struct uploader *uploader);

/* The service's name unless a label gives one. Failing both, it comes from the profile. */
void uploader_offer_service(struct uploader *uploader, const char *name);

/* Takes one profile after another, each from begin to end. It never fails or waits for a server. */
struct sink *uploader_sink(struct uploader *uploader);

/*
 * Waits until all is delivered or saved; once `hurry_fd` (which may be -1) is readable, it saves
 * the rest. Fails if anything was not delivered, saying why and where it is.
 */
bool uploader_finish(struct uploader *uploader, int hurry_fd, struct error *err);

/* After uploader_finish(): appends a line for each server that got something. */
void uploader_add_summary(const struct uploader *uploader, struct buffer *out);
