#include "unwind/symbols/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/vec.h"

/* Samples queue up while the namer waits, so it waits only for what comes quickly. */
#define WAIT_EACH_NS (3 * NS_PER_S)
#define WAIT_TOTAL_NS (12 * NS_PER_S)
#define POLL_NS (2 * NS_PER_MS)
#define DOWNLOAD_MAX_NS (600 * NS_PER_S)
#define DOWNLOAD_MAX_BYTES (INT64_C(2) << 30)
#define SHUTDOWN_NS (2 * NS_PER_S)

enum {
	REQUESTS_MAX = 4096,
	NAMES_SHOWN = 6,
};

enum request_state {
	REQUEST_PENDING,
	REQUEST_DONE,
	REQUEST_ABSENT,
	REQUEST_FAILED,
};

struct request {
	char *build_id, *name;
	enum request_state state;
	char *path; /* In the library's cache, once it is done. */
	int error;
	bool late;
};

/* libdebuginfod.so.1, which is loaded on request because it brings libcurl and TLS with it. */
struct library {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const char *hex_build_id, int zero, char **path_out);
	void (*set_progressfn)(void *client, int (*progress)(void *client, long done, long total));
	void (*set_user_data)(void *client, void *data);
};

struct debuginfod {
	struct library library;
	struct notes *notes; /* Not for the worker, which may outlive them. */
	int64_t waited_ns;
	pthread_t worker;
	atomic_bool interrupted;
	atomic_uint late_arrivals;

	pthread_mutex_t lock;
	pthread_cond_t requested;
	VEC(struct request) requests;
};

/* The worker's; the progress function gets no argument of ours. */
struct transfer {
	struct debuginfod *debuginfod;
	int64_t deadline_ns;
};

#ifdef SAMPLER_STATIC
static bool library_load(struct library *library, struct error *err)
{
	(void)library;
	return error_set(err, "the static build of sampler leaves it out");
}

static int on_progress(void *client, long done, long total)
{
	(void)client, (void)done, (void)total;
	return 1;
}
#else
#define GET_USER_DATA "debuginfod_get_user_data"

static bool library_load(struct library *library, struct error *err)
{
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_GLOBAL);

#define BIND(name) (library->name = dlsym(handle, "debuginfod_" #name))
	if (handle && BIND(begin) && BIND(end) && BIND(find_debuginfo) && BIND(set_progressfn) &&
	    BIND(set_user_data) && dlsym(handle, GET_USER_DATA))
		return true;
#undef BIND
	return error_set(err, "%s. Install libdebuginfod1 or elfutils-debuginfod-client",
			 dlerror());
}

/* The library calls it at least once a second, and cancels if it returns 1. */
static int on_progress(void *client, long done, long total)
{
	void *(*get_user_data)(void *) = dlsym(RTLD_DEFAULT, GET_USER_DATA);
	struct transfer *transfer = get_user_data(client);

	return transfer->debuginfod->interrupted || MAX(done, total) > DOWNLOAD_MAX_BYTES ||
	       clock_now_ns() > transfer->deadline_ns;
}
#endif

/* Returns 0, or an errno. */
static int download(struct debuginfod *debuginfod, const char *build_id, char **path_out)
{
	struct transfer transfer = { debuginfod, clock_now_ns() + DOWNLOAD_MAX_NS };
	const struct library *library = &debuginfod->library;
	void *client = library->begin();

	if (!client)
		return ENOMEM;
	library->set_user_data(client, &transfer);
	library->set_progressfn(client, on_progress);

	int fd = library->find_debuginfo(client, build_id, 0, path_out);

	library->end(client);
	if (fd < 0)
		return -fd;
	close(fd);
	return 0;
}

/* With the lock held, which it drops meanwhile. */
static void serve(struct debuginfod *debuginfod, size_t index)
{
	const char *build_id = debuginfod->requests.items[index].build_id;
	char *path = NULL;

	pthread_mutex_unlock(&debuginfod->lock);

	int error = download(debuginfod, build_id, &path);

	pthread_mutex_lock(&debuginfod->lock);
	if (error && debuginfod->interrupted)
		return;

	struct request *request = &debuginfod->requests.items[index];

	request->path = path;
	request->error = error;
	request->state = !error ? REQUEST_DONE : error == ENOENT ? REQUEST_ABSENT : REQUEST_FAILED;
	debuginfod->late_arrivals += !error && request->late;
}

static void *work(void *context)
{
	struct debuginfod *debuginfod = context;

	pthread_mutex_lock(&debuginfod->lock);
	for (size_t next = 0; !debuginfod->interrupted;) {
		if (next < debuginfod->requests.count)
			serve(debuginfod, next++);
		else
			pthread_cond_wait(&debuginfod->requested, &debuginfod->lock);
	}
	pthread_mutex_unlock(&debuginfod->lock);
	return NULL;
}

static bool start_worker(struct debuginfod *debuginfod, struct error *err)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(&debuginfod->worker, NULL, work, debuginfod);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !error || error_set(err, "starting a thread: %s", strerror(error));
}

static bool check_urls(const char *urls, struct error *err)
{
	if (urls[strspn(urls, " ")])
		return true;
	return error_set(err, "DEBUGINFOD_URLS names no server. Set it, and under sudo pass it on "
			      "with --preserve-env=DEBUGINFOD_URLS");
}

/* Notes end up in the profile, so the URLs go there without user names and passwords. */
static void announce(struct notes *notes, const char *urls)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	const char *scheme_end;

	while ((scheme_end = strstr(urls, "://"))) {
		const char *host = scheme_end + strlen("://");
		const char *at = memrchr(host, '@', strcspn(host, "/ "));

		buffer_add(&text, urls, host - urls);
		urls = at ? at + 1 : host;
	}
	notes_add(notes, "downloading missing debug data from %s%s", buffer_text(&text), urls);
}

struct debuginfod *debuginfod_create(struct notes *notes)
{
	struct debuginfod *debuginfod = xcalloc(1, sizeof(*debuginfod));
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";
	struct error err;

	debuginfod->notes = notes;
	pthread_mutex_init(&debuginfod->lock, NULL);
	pthread_cond_init(&debuginfod->requested, NULL);
	if (library_load(&debuginfod->library, &err) && check_urls(urls, &err) &&
	    start_worker(debuginfod, &err)) {
		announce(notes, urls);
		return debuginfod;
	}
	notes_add(notes, "--debuginfod has no effect: %s", err.text);
	free(debuginfod);
	return NULL;
}

void debuginfod_destroy(struct debuginfod *debuginfod)
{
	struct timespec deadline = timespec_from_ns(clock_read_ns(CLOCK_REALTIME) + SHUTDOWN_NS);

	if (!debuginfod)
		return;
	pthread_mutex_lock(&debuginfod->lock);
	debuginfod->interrupted = true;
	pthread_cond_signal(&debuginfod->requested);
	pthread_mutex_unlock(&debuginfod->lock);
	/* A name look-up cannot be cancelled. The worker then keeps all this until the exit. */
	if (pthread_timedjoin_np(debuginfod->worker, NULL, &deadline)) {
		pthread_detach(debuginfod->worker);
		return;
	}
	vec_each(request, &debuginfod->requests) {
		free(request->build_id);
		free(request->name);
		free(request->path);
	}
	vec_deinit(&debuginfod->requests);
	pthread_cond_destroy(&debuginfod->requested);
	pthread_mutex_destroy(&debuginfod->lock);
	free(debuginfod);
}

/* With the lock held. Only the caller's thread moves the requests. */
static struct request *request_for(struct debuginfod *debuginfod, const char *build_id,
				   const char *name)
{
	vec_each(request, &debuginfod->requests) {
		if (!strcmp(request->build_id, build_id))
			return request;
	}
	if (debuginfod->requests.count == REQUESTS_MAX) {
		notes_add(debuginfod->notes, "debuginfod was asked for %d files, and for no more",
			  REQUESTS_MAX);
		return NULL;
	}
	vec_push(&debuginfod->requests,
		 (struct request){ .build_id = xstrdup(build_id), .name = xstrdup(name) });
	pthread_cond_signal(&debuginfod->requested);
	return &vec_last(&debuginfod->requests);
}

/* With the lock held. It polls, because a signal handler cannot wake a condition variable. */
static void wait_for(struct debuginfod *debuginfod, struct request *request)
{
	int64_t start_ns = clock_now_ns();
	int64_t allowed_ns = MIN(WAIT_EACH_NS, WAIT_TOTAL_NS - debuginfod->waited_ns);
	struct timespec pause = timespec_from_ns(POLL_NS);

	/* Downloads go one at a time, so one behind a slow one is not worth waiting for. */
	if (request > debuginfod->requests.items && request[-1].state == REQUEST_PENDING)
		allowed_ns = 0;

	while (request->state == REQUEST_PENDING && !debuginfod->interrupted &&
	       clock_now_ns() - start_ns < allowed_ns) {
		pthread_mutex_unlock(&debuginfod->lock);
		nanosleep(&pause, NULL);
		pthread_mutex_lock(&debuginfod->lock);
	}
	debuginfod->waited_ns += clock_now_ns() - start_ns;
	request->late = request->state == REQUEST_PENDING;
	if (request->late && !debuginfod->interrupted && allowed_ns > 0)
		notes_add(debuginfod->notes,
			  "debuginfod is slow to send %s; samples go without its debug data until "
			  "it arrives",
			  request->name);
}

int debuginfod_open(struct debuginfod *debuginfod, const char *build_id, const char *name,
		    bool *downloading_out)
{
	int fd = -1;

	pthread_mutex_lock(&debuginfod->lock);

	struct request *request = request_for(debuginfod, build_id, name);

	if (request && request->state == REQUEST_PENDING && !request->late)
		wait_for(debuginfod, request);
	if (request && request->state == REQUEST_DONE)
		fd = open(request->path, O_RDONLY | O_CLOEXEC);
	*downloading_out |= request && request->state == REQUEST_PENDING;
	pthread_mutex_unlock(&debuginfod->lock);
	return fd;
}

unsigned debuginfod_late_arrivals(struct debuginfod *debuginfod)
{
	return debuginfod ? debuginfod->late_arrivals : 0;
}

void debuginfod_interrupt(struct debuginfod *debuginfod)
{
	if (debuginfod)
		debuginfod->interrupted = true;
}

static void report(struct debuginfod *debuginfod, enum request_state state, const char *verdict)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };
	size_t count = 0;

	vec_each(request, &debuginfod->requests) {
		if (request->state != state || count++ >= NAMES_SHOWN)
			continue;
		buffer_printf(&names, "%s%s", count > 1 ? ", " : "", request->name);
		if (state == REQUEST_FAILED)
			buffer_printf(&names, " (%s)", strerror(request->error));
	}
	if (count > NAMES_SHOWN)
		buffer_printf(&names, " and %zu more", count - NAMES_SHOWN);
	if (count)
		notes_add(debuginfod->notes, "debuginfod %s %s", verdict, buffer_text(&names));
}

void debuginfod_conclude(struct debuginfod *debuginfod)
{
	if (!debuginfod)
		return;
	pthread_mutex_lock(&debuginfod->lock);
	report(debuginfod, REQUEST_DONE, "supplied debug data for");
	report(debuginfod, REQUEST_ABSENT, "has no debug data for");
	report(debuginfod, REQUEST_FAILED, "failed to send");
	report(debuginfod, REQUEST_PENDING, "had not finished sending");
	pthread_mutex_unlock(&debuginfod->lock);
}
