/* POSTs through libcurl, which is loaded only when it is needed: it takes longer than a dump. */
#pragma once

#include "output/upload/server.h"

struct http_options {
	const char *ca_file; /* NULL: the system's authorities. */
	int64_t timeout_ns;
	/* Asked several times a second during a request; true abandons it. */
	bool (*gives_up)(void *context);
	void *context;
};

enum http_outcome {
	HTTP_DELIVERED,
	HTTP_RETRY,
	HTTP_REFUSED,
};

struct http_reply {
	enum http_outcome outcome;
	int64_t retry_after_ns; /* 0 if the server did not say. */
	struct error reason;	/* Unless it was delivered. It holds no secret. */
};

/* Call it while the program has one thread. The server and the options outlive the result. */
struct http *http_create(const struct server *server, const struct http_options *options,
			 struct error *err);
void http_destroy(struct http *http);

/* It follows no redirect, so secrets go to the named server alone. */
void http_post(struct http *http, struct request *request, struct http_reply *reply_out);
