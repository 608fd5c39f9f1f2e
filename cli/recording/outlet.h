/* Drives a recording's sink: its header, its footers, and its first failure. */
#pragma once

#include "cli/recording/totals.h"
#include "profile/sink.h"

/* It belongs to the namer's thread, once there is a sighting. */
struct outlet {
	struct sink *sink;
	struct sink *hotspots; /* It gets every sample too. */
	struct notes *notes;
	struct namer *namer; /* Each footer says what it could not name. */
	const char *value;   /* As --value gave it, or NULL. */
	struct profile_header header;
	struct catalog catalog; /* What the header points at. */
	struct totals before;	/* When the present window began. */
	bool begun, failed, has_hotspots;
	struct error error;
};

void outlet_init(struct outlet *outlet, struct sink *sink, int64_t period_ns, const char *value,
		 bool has_windows, struct notes *notes);
void outlet_deinit(struct outlet *outlet);

/* Takes the process's command line as the title, if it is the first to be offered. */
void outlet_offer_title(struct outlet *outlet, pid_t pid);

/* Accepts NULL. */
void outlet_set_main_mapping(struct outlet *outlet, const struct mapping *mapping);

/* `context` is the outlet. */
void outlet_sample(void *context, const struct sample *sample);

/* These do nothing to the sink until some sample has had a stack. */
void outlet_flush(struct outlet *outlet, const struct totals *totals);
void outlet_end_window(struct outlet *outlet, const struct totals *totals);
void outlet_end(struct outlet *outlet, const struct totals *totals);

/* The column that a one-value view opens on. `value` is as --value gave it, or NULL. */
enum recorded_value outlet_default_value(const char *value, const struct totals *totals);
