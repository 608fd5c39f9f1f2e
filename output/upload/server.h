/* Where profiles go, and the secrets that it wants. */
#pragma once

#include "output/upload/protocol.h"

enum secret {
	SECRET_TOKEN,
	SECRET_USER,
	SECRET_PASSWORD,
	SECRET_TENANT,
	SECRET_COUNT,
};

struct server {
	const struct protocol *protocol;
	char *address;		     /* As the user gave it, for messages. */
	char *url;		     /* With the protocol's path. */
	char *socket_path;	     /* NULL unless it is reached through a Unix socket. */
	char *secrets[SECRET_COUNT]; /* NULL where there is none. */
};

/* `address` is KIND+URL. The error never repeats it, as it may hold a password. */
bool server_parse(const char *address, struct server *server_out, struct error *err);
void server_deinit(struct server *server);

/* Read once for all servers, since it may be a pipe. No error repeats what it holds. */
struct secrets_file *secrets_file_read(const char *path, struct error *err);
void secrets_file_destroy(struct secrets_file *file);

/*
 * Fills in the secrets from `file` (which may be NULL), and then from the environment. Either has
 * SAMPLER_TOKEN and so on; SAMPLER_PARCA_TOKEN is for that kind alone, and comes first.
 */
bool server_load_secrets(struct server *server, const struct secrets_file *file, struct error *err);

/* Takes them out of the environment, so that a launched command does not get them. */
void server_unset_secrets(void);

/* Blanks the server's secrets, and any echo of an Authorization header, out of its answer. */
void server_redact(const struct server *server, char *text);
