/* Everywhere that `record` and `convert` send a profile: the files of -o, and the servers. */
#pragma once

#include "base/notes.h"
#include "cli/options.h"
#include "profile/sink.h"

/* Checks how the options combine. Returns an exit status, having said what is wrong. */
int outputs_check_options(const struct options *options, const char *command_name);

/* How long a recording's windows are; 0 if it has none. */
int64_t outputs_window_ns(const struct options *options);

/* Call it first, before any thread or command starts: see uploader_create(). */
struct outputs *outputs_create(const struct options *options, struct error *err);
void outputs_destroy(struct outputs *outputs);

/*
 * Checks that the files can be written. `default_path` serves if there is neither -o nor --upload;
 * it and `service`, the name to upload under, may be NULL.
 */
bool outputs_open(struct outputs *outputs, const char *default_path, const char *service,
		  struct notes *notes, struct error *err);

/* It takes one profile, or with windows one after another. It is destroyed with the outputs. */
struct sink *outputs_sink(struct outputs *outputs);

/* Of the present files, as of the last flush. Any thread. */
uint64_t outputs_size_bytes(const struct outputs *outputs);

/*
 * Waits for the uploads, or until `hurry_fd` (which may be -1) is readable. Unless `succeeded`,
 * `err` already holds a failure, which stays. Returns whether all has gone well.
 */
bool outputs_finish(struct outputs *outputs, int hurry_fd, bool succeeded, struct error *err);

/* Says what was written and sent. */
void outputs_show_summary(const struct outputs *outputs);
