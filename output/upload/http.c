#include "output/upload/http.h"

#ifdef SAMPLER_STATIC

struct http *http_create(const struct server *server, const struct http_options *options,
			 struct error *err)
{
	(void)server;
	(void)options;
	error_set(err, "the static build leaves out --upload. Record to a file, and send that with "
		       "'sampler convert FILE --upload ...' from a packaged sampler");
	return NULL;
}

void http_destroy(struct http *http)
{
	(void)http;
}

void http_post(struct http *http, struct request *request, struct http_reply *reply_out)
{
	(void)http;
	(void)request;
	reply_out->outcome = HTTP_REFUSED;
}

#else

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>

#include "base/clock.h"
#include "version.h"

enum {
	KEPT_ANSWER_BYTES = 65536, /* Far more than is shown, so that no secret is cut in half. */
	SHOWN_ANSWER_BYTES = 400,
	POLL_MS = 50,
};

#define CURL_FUNCTIONS(each)                                                                    \
	each(easy_init) each(easy_setopt) each(easy_getinfo) each(easy_cleanup)                 \
		each(easy_strerror) each(multi_init) each(multi_add_handle) each(multi_perform) \
			each(multi_poll) each(multi_info_read) each(multi_remove_handle)        \
				each(multi_cleanup) each(slist_append) each(slist_free_all)
#define DECLARE(name) __typeof__(&curl_##name) name; /* NOLINT(bugprone-macro-parentheses) */
#define LOAD(name) &&(http->name = dlsym(library, "curl_" #name))
#define SET(option, value) http->easy_setopt(http->easy, CURLOPT_##option, value)

struct http {
	CURL_FUNCTIONS(DECLARE)
	const struct server *server;
	const struct http_options *options;
	CURL *easy;
	CURLM *multi;
	struct buffer answer;
	char problem[CURL_ERROR_SIZE];
};

static size_t keep_answer(char *bytes, size_t size, size_t count, void *context)
{
	struct buffer *answer = context;

	buffer_add(answer, bytes, MIN(size * count, KEPT_ANSWER_BYTES - answer->size));
	return size * count;
}

static void configure(struct http *http)
{
	const struct server *server = http->server;

	SET(NOSIGNAL, 1L);
	SET(USERAGENT, "sampler/" SAMPLER_VERSION);
	SET(TIMEOUT_MS, (long)(http->options->timeout_ns / NS_PER_MS));
	SET(ERRORBUFFER, http->problem);
	SET(WRITEFUNCTION, keep_answer);
	SET(WRITEDATA, &http->answer);
	if (server->socket_path) {
		SET(UNIX_SOCKET_PATH, server->socket_path);
		SET(PROXY, "");
	}
	if (http->options->ca_file) {
		SET(CAINFO, http->options->ca_file);
		SET(CAPATH, NULL);
	}
	if (server->secrets[SECRET_USER]) {
		SET(USERNAME, server->secrets[SECRET_USER]);
		SET(PASSWORD, server->secrets[SECRET_PASSWORD]);
	}
}

struct http *http_create(const struct server *server, const struct http_options *options,
			 struct error *err)
{
	void *library = dlopen("libcurl.so.4", RTLD_NOW) ?: dlopen("libcurl-gnutls.so.4", RTLD_NOW);
	struct http *http = xcalloc(1, sizeof(*http));

	http->server = server;
	http->options = options;
	if (!(library CURL_FUNCTIONS(LOAD)) || !(http->easy = http->easy_init()) ||
	    !(http->multi = http->multi_init())) {
		error_set(
			err,
			"--upload needs libcurl 7.66 or later. Install libcurl4 (Debian) or libcurl (Fedora)");
		http_destroy(http);
		return NULL;
	}
	configure(http);
	return http;
}

void http_destroy(struct http *http)
{
	if (!http)
		return;
	if (http->easy)
		http->easy_cleanup(http->easy);
	if (http->multi)
		http->multi_cleanup(http->multi);
	buffer_deinit(&http->answer);
	free(http);
}

static void add_header(struct http *http, struct curl_slist **headers, const char *start,
		       const char *value)
{
	AUTO_FREE char *line = value ? xasprintf("%s%s", start, value) : NULL;

	if (line)
		*headers = http->slist_append(*headers, line);
}

/* Unlike curl_easy_perform(), this can be given up at any moment. */
static CURLcode perform(struct http *http)
{
	int running = 1, left;

	http->multi_add_handle(http->multi, http->easy);
	while (http->multi_perform(http->multi, &running) == CURLM_OK && running &&
	       !http->options->gives_up(http->options->context))
		http->multi_poll(http->multi, NULL, 0, POLL_MS, NULL);

	const CURLMsg *done = http->multi_info_read(http->multi, &left);
	CURLcode code = done ? done->data.result : CURLE_OPERATION_TIMEDOUT;

	http->multi_remove_handle(http->multi, http->easy);
	return code;
}

static void judge_failure(const struct http *http, CURLcode code, struct http_reply *reply)
{
	bool is_untrusted =
		code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;

	reply->outcome = is_untrusted || code == CURLE_URL_MALFORMAT ? HTTP_REFUSED : HTTP_RETRY;
	error_set(&reply->reason, "%s", *http->problem ? http->problem : http->easy_strerror(code));
	if (is_untrusted)
		error_advise(&reply->reason,
			     "Name the server's certificate authority with --upload-ca");
}

static void judge_answer(struct http *http, struct http_reply *reply)
{
	char *answer = buffer_text(&http->answer);
	curl_off_t retry_after_s = 0;
	long status = 0;

	http->easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, &status);
	http->easy_getinfo(http->easy, CURLINFO_RETRY_AFTER, &retry_after_s);
	reply->retry_after_ns = MIN(MAX(retry_after_s, 0), INT32_MAX) * NS_PER_S;
	if (status / 100 == 2)
		reply->outcome = HTTP_DELIVERED;
	else if (status == 408 || status == 429 || (status >= 500 && status != 501))
		reply->outcome = HTTP_RETRY;
	else
		reply->outcome = HTTP_REFUSED;

	server_redact(http->server, answer);

	size_t length = strnlen(answer, SHOWN_ANSWER_BYTES);

	while (length && (uint8_t)answer[length - 1] <= ' ')
		length--;
	error_set(&reply->reason, "HTTP %ld%s%.*s", status, length ? ": " : "", (int)length,
		  answer);
	if (status / 100 == 3)
		error_advise(&reply->reason, "Redirects are not followed; give the final URL");
	else if (status == 401 || status == 403)
		error_advise(&reply->reason,
			     "Check the secrets in --upload-auth or the environment");
}

void http_post(struct http *http, struct request *request, struct http_reply *reply_out)
{
	char *const *secrets = http->server->secrets;
	AUTO_FREE char *url = xasprintf("%s%s", http->server->url, buffer_text(&request->query));
	struct curl_slist *headers = NULL;

	add_header(http, &headers, "Content-Type: ", buffer_text(&request->content_type));
	add_header(http, &headers, "Expect:", "");
	add_header(http, &headers, "Authorization: Bearer ", secrets[SECRET_TOKEN]);
	add_header(http, &headers, "X-Scope-OrgID: ", secrets[SECRET_TENANT]);
	SET(URL, url);
	SET(HTTPHEADER, headers);
	SET(POSTFIELDS, request->body.bytes);
	SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
	http->answer.size = 0;
	*http->problem = '\0';
	*reply_out = (struct http_reply){ 0 };

	CURLcode code = perform(http);

	if (code == CURLE_OK)
		judge_answer(http, reply_out);
	else
		judge_failure(http, code, reply_out);
	http->slist_free_all(headers);
}

#endif
