#include "output/upload/server.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define VARIABLE_PREFIX "SAMPLER_"
#define BLANKS " \t"

enum {
	LARGEST_SECRETS_FILE = 65536
};

static const struct protocol *const protocols[] = { &protocol_pyroscope, &protocol_parca,
						    &protocol_datadog };
static const char *const secret_names[SECRET_COUNT] = { "TOKEN", "USER", "PASSWORD", "TENANT" };

static const struct protocol *protocol_named(const char *name, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++) {
		if (strlen(protocols[i]->name) == length &&
		    strncasecmp(protocols[i]->name, name, length) == 0)
			return protocols[i];
	}
	return NULL;
}

/* What follows the prefix, in any letter case; or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool has_control(const char *text)
{
	while ((uint8_t)*text >= ' ')
		text++;
	return *text;
}

static bool parse_http(const char *url, struct server *server, struct error *err)
{
	const char *host = after(url, "http://") ?: after(url, "https://"),
		   *path = server->protocol->path;
	size_t length = strlen(url);

	if (!host || !*host || *host == '/' || strchr(url, ' ') || has_control(url))
		return error_set(
			err,
			"the URL must be http://HOST[:PORT][/PATH], https://..., or unix:///PATH");
	if (strpbrk(host, "@?#"))
		return error_set(
			err, "the URL may hold no user, password or query, since anyone can read a "
			     "command line. Put secrets in the file of --upload-auth");
	while (url[length - 1] == '/')
		length--;

	AUTO_FREE char *base = xstrndup(url, length);

	server->url = xasprintf("%s%s", base, text_ends_with(base, path) ? "" : path);
	return true;
}

bool server_parse(const char *address, struct server *server_out, struct error *err)
{
	size_t kind_length = strcspn(address, "+");
	const char *url = address + kind_length + 1;

	*server_out = (struct server){ .protocol = protocol_named(address, kind_length) };
	if (!server_out->protocol || !address[kind_length])
		return error_set(err, "give pyroscope+URL, parca+URL or datadog+URL, such as "
				      "pyroscope+http://localhost:4040");
	if (after(url, "unix:///")) {
		server_out->socket_path = xstrdup(after(url, "unix://"));
		server_out->url = xasprintf("http://localhost%s", server_out->protocol->path);
	} else if (!parse_http(url, server_out, err)) {
		return false;
	}
	server_out->address = xstrdup(address);
	return true;
}

void server_deinit(struct server *server)
{
	free(server->address);
	free(server->url);
	free(server->socket_path);
	for (int i = 0; i < SECRET_COUNT; i++)
		free(server->secrets[i]);
}

/* A line NAME=VALUE, taken apart. */
struct setting {
	const struct protocol *protocol; /* NULL if it is for every kind. */
	enum secret secret;
	const char *value;
};

static bool parse_setting(const char *line, struct setting *setting)
{
	const char *name = after(line, VARIABLE_PREFIX) ?: line;
	size_t kind_length = strcspn(name, "_");

	setting->protocol = name[kind_length] ? protocol_named(name, kind_length) : NULL;
	if (setting->protocol)
		name += kind_length + 1;
	for (setting->secret = 0; setting->secret < SECRET_COUNT; setting->secret++) {
		const char *rest = after(name, secret_names[setting->secret]);

		if (rest && *(rest += strspn(rest, BLANKS)) == '=') {
			setting->value = rest + 1 + strspn(rest + 1, BLANKS);
			return true;
		}
	}
	return false;
}

static size_t trimmed_length(const char *value)
{
	size_t length = strlen(value);

	while (length && strchr(BLANKS "\r\n", value[length - 1]))
		length--;
	return length;
}

static bool is_quoted(const char *value)
{
	size_t length = trimmed_length(value);

	return length >= 2 && strchr("\"'", *value) && value[length - 1] == *value;
}

static void apply(struct server *server, const struct setting *setting)
{
	size_t quotes = is_quoted(setting->value);
	size_t length = trimmed_length(setting->value) - 2 * quotes;
	char **secret = &server->secrets[setting->secret];

	if (!*secret && length)
		*secret = xstrndup(setting->value + quotes, length);
}

typedef VEC(struct setting) setting_list;

static void apply_all(struct server *server, const setting_list *settings)
{
	vec_each(setting, settings) {
		if (setting->protocol == server->protocol)
			apply(server, setting);
	}
	vec_each(setting, settings) {
		if (!setting->protocol)
			apply(server, setting);
	}
}

struct secrets_file {
	struct buffer text;
	setting_list settings; /* Their values point into the text. */
};

/* Programs disagree on what a '#' after a value and a repeated name mean, so neither is guessed. */
static bool add_line(setting_list *settings, const char *line, struct error *err)
{
	struct setting setting;

	if (!*line || *line == '#')
		return true;
	if (!parse_setting(after(line, "export ") ?: line, &setting))
		return error_set(err, "expected TOKEN=, USER=, PASSWORD= or TENANT=");
	if (!is_quoted(setting.value) && (strstr(line, " #") || strstr(line, "\t#")))
		return error_set(err, "put a comment on a line of its own, and a value that has a "
				      "# in quotes");
	vec_each(earlier, settings) {
		if (earlier->protocol == setting.protocol && earlier->secret == setting.secret)
			return error_set(err, "%s is given twice. Keep one",
					 secret_names[setting.secret]);
	}
	if (*setting.value)
		vec_push(settings, setting);
	return true;
}

static bool read_settings(struct secrets_file *file, const char *path, struct error *err)
{
	if (!file_read_at(AT_FDCWD, path, LARGEST_SECRETS_FILE, &file->text))
		return error_errno(err, "cannot read the secrets in %s", path);

	char *line = buffer_text(&file->text);

	if (strlen(line) != file->text.size)
		return error_set(err, "%s is not plain text. Save it as UTF-8", path);
	line += text_starts_with(line, "\xef\xbb\xbf") ? 3 : 0;
	for (int number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');

		*end = '\0';
		if (!add_line(&file->settings, line + strspn(line, BLANKS), err))
			return error_wrap(err, "%s, line %d", path, number);
		line = next;
	}
	return file->settings.count ||
	       error_set(err, "%s holds no secret. Give it a line such as TOKEN=...", path);
}

struct secrets_file *secrets_file_read(const char *path, struct error *err)
{
	struct secrets_file *file = xcalloc(1, sizeof(*file));

	if (read_settings(file, path, err))
		return file;
	secrets_file_destroy(file);
	return NULL;
}

void secrets_file_destroy(struct secrets_file *file)
{
	if (!file)
		return;
	buffer_deinit(&file->text);
	vec_deinit(&file->settings);
	free(file);
}

static bool is_secret_variable(const char *entry, struct setting *setting)
{
	return text_starts_with(entry, VARIABLE_PREFIX) && parse_setting(entry, setting);
}

bool server_load_secrets(struct server *server, const struct secrets_file *file, struct error *err)
{
	extern char **environ;
	char *const *secrets = server->secrets;
	setting_list settings = { 0 };
	struct setting setting;

	if (file)
		apply_all(server, &file->settings);
	for (char **entry = environ; *entry; entry++) {
		if (is_secret_variable(*entry, &setting))
			vec_push(&settings, setting);
	}
	apply_all(server, &settings);
	vec_deinit(&settings);
	for (int i = 0; i < SECRET_COUNT; i++) {
		if (secrets[i] && has_control(secrets[i]))
			return error_set(
				err, "the upload's %s has a control character in it. Remove that",
				secret_names[i]);
	}
	if (secrets[SECRET_TOKEN] && secrets[SECRET_USER])
		return error_set(
			err,
			"the upload has both a TOKEN and a USER. Give a token, or a user and a password");
	if (!secrets[SECRET_USER] != !secrets[SECRET_PASSWORD])
		return error_set(err, "basic authentication needs both a USER and a PASSWORD");
	return true;
}

void server_unset_secrets(void)
{
	extern char **environ;
	struct setting setting;
	char **kept = environ;

	for (char **entry = environ; *entry; entry++) {
		if (!is_secret_variable(*entry, &setting))
			*kept++ = *entry;
	}
	*kept = NULL;
}

void server_redact(const struct server *server, char *text)
{
	for (int i = 0; i < SECRET_COUNT; i++) {
		const char *secret = server->secrets[i];

		for (char *at = text; secret && (at = strstr(at, secret)); at += strlen(secret))
			memset(at, '*', strlen(secret));
	}
	for (char *at = text; server->secrets[SECRET_USER] && (at = strstr(at, "Basic "));) {
		at += strlen("Basic ");
		memset(at, '*', strcspn(at, " \"\r\n"));
	}
}
