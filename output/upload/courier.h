/* Takes pieces to one server, on a thread of its own, and saves those that it cannot deliver. */
#pragma once

#include "output/upload/server.h"

struct courier_options {
	const char *ca_file; /* May be NULL. */
	const char *shelf;   /* The folder for what is not delivered. */
	int64_t timeout_ns;  /* For one request, and at the end for the next success. */
	void (*tell)(const char *format, ...) PRINTF_LIKE(1, 2); /* From any thread. May be NULL. */
};

struct courier_totals {
	int64_t delivered, saved, lost; /* Pieces. The lost could not be saved, or made room. */
	struct error last_failure;
};

/* Call it while the program has one thread. The server and the options outlive the result. */
struct courier *courier_create(const struct server *server, const struct courier_options *options,
			       struct error *err);
void courier_destroy(struct courier *courier);

/* Takes the pieces, and never waits for the server. The caller's signal mask is the thread's. */
void courier_take(struct courier *courier, struct parcel_list *pieces);

/* No more will come. With `hurry`, what is left is saved at once. */
void courier_close(struct courier *courier, bool hurry);

/* After courier_close(): whether every piece has been delivered or saved. */
bool courier_is_done(struct courier *courier);

/* Once it is done. */
const struct courier_totals *courier_totals(const struct courier *courier);
