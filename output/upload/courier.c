#include "output/upload/courier.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/random.h"
#include "output/upload/http.h"
#include "output/upload/shelf.h"

#define FIRST_BACKOFF_NS (250 * NS_PER_MS)
#define LONGEST_BACKOFF_NS (30 * NS_PER_S)
#define LONGEST_RETRY_AFTER_NS (600 * NS_PER_S)
#define NAP_NS (20 * NS_PER_MS)

enum {
	QUEUE_BYTES = 32 << 20,
	QUEUE_PIECES = 256,
	ATTEMPTS = 12, /* So that one piece that the server chokes on cannot block the rest. */
};

struct courier {
	const struct server *server;
	const struct courier_options *options;
	struct http_options http_options;
	struct http *http;

	struct channel queue;
	_Atomic size_t queued;
	pthread_t thread;
	bool has_thread;
	_Atomic int64_t deadline_ns; /* 0 until it is closed. */
	_Atomic bool hurries, done;

	int64_t backoff_ns; /* The thread's. 0 while the server takes what it is sent. */
	struct random random;

	pthread_mutex_t lock; /* For the rest. */
	struct courier_totals totals;
	bool is_failing, has_said_saved;
};

static bool gives_up(void *context)
{
	struct courier *courier = context;

	return courier->hurries || (courier->deadline_ns && clock_now_ns() > courier->deadline_ns);
}

struct courier *courier_create(const struct server *server, const struct courier_options *options,
			       struct error *err)
{
	struct courier *courier = xcalloc(1, sizeof(*courier));

	courier->server = server;
	courier->options = options;
	courier->random.state = clock_now_ns();
	courier->http_options =
		(struct http_options){ options->ca_file, options->timeout_ns, gives_up, courier };
	channel_init(&courier->queue, QUEUE_BYTES);
	pthread_mutex_init(&courier->lock, NULL);
	courier->http = http_create(server, &courier->http_options, err);
	if (courier->http)
		return courier;
	courier_destroy(courier);
	return NULL;
}

void courier_destroy(struct courier *courier)
{
	if (!courier)
		return;
	courier_close(courier, true);
	if (courier->has_thread)
		pthread_join(courier->thread, NULL);
	http_destroy(courier->http);
	channel_deinit(&courier->queue);
	free(courier);
}

#define TELL(courier, format, ...)                                                     \
	((courier)->options->tell                                                      \
		 ? (courier)->options->tell("%s: " format, (courier)->server->address, \
					    __VA_ARGS__)                               \
		 : (void)0)

/* An outage of days is told once, and so is a refusal that repeats. */
static void record_reply(struct courier *courier, const struct http_reply *reply)
{
	struct error *last = &courier->totals.last_failure;

	pthread_mutex_lock(&courier->lock);
	if (reply->outcome == HTTP_DELIVERED) {
		if (courier->is_failing)
			TELL(courier, "%s", "delivering again");
		courier->totals.delivered++;
		courier->has_said_saved = false;
	} else {
		if (!courier->is_failing ||
		    (reply->outcome == HTTP_REFUSED && strcmp(last->text, reply->reason.text) != 0))
			TELL(courier, "%s: %s",
			     reply->outcome == HTTP_RETRY ? "will try again" : "refused",
			     reply->reason.text);
		*last = reply->reason;
	}
	courier->is_failing = reply->outcome != HTTP_DELIVERED;
	pthread_mutex_unlock(&courier->lock);
}

static void save(struct courier *courier, struct piece *piece)
{
	struct error err;
	int64_t evicted = 0;
	AUTO_FREE char *path = shelf_save(courier->options->shelf, courier->server->protocol->name,
					  piece, &evicted, &err);

	pthread_mutex_lock(&courier->lock);
	if (!courier->has_said_saved && path)
		TELL(courier, "saving what is not delivered, starting with %s", path);
	if (!courier->totals.lost && (evicted || !path))
		TELL(courier, "%s",
		     path ? "the folder is full, so the oldest profiles are deleted" : err.text);
	courier->has_said_saved = true;
	courier->totals.saved += path != NULL;
	courier->totals.lost += path ? evicted : 1;
	pthread_mutex_unlock(&courier->lock);
}

static void back_off(struct courier *courier, int64_t retry_after_ns)
{
	int64_t longest_ns = courier->backoff_ns =
		MIN(MAX(2 * courier->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
	int64_t start_ns = clock_now_ns();
	int64_t wait_ns = longest_ns - (int64_t)random_below(&courier->random, longest_ns / 2);
	struct timespec nap = timespec_from_ns(NAP_NS);

	while (!gives_up(courier)) {
		/* At the end there is little time, so only the server's own word makes it wait
		 * long. */
		if (courier->deadline_ns)
			wait_ns = MIN(wait_ns, courier->options->timeout_ns / 5);
		if (clock_now_ns() - start_ns >=
		    MAX(wait_ns, MIN(retry_after_ns, LONGEST_RETRY_AFTER_NS)))
			return;
		nanosleep(&nap, NULL);
	}
}

static bool deliver(struct courier *courier, const struct piece *piece)
{
	struct request request = { 0 };
	struct http_reply reply = { .outcome = HTTP_RETRY };

	courier->server->protocol->build_request(piece, &request);
	for (int attempt = 0;
	     attempt < ATTEMPTS && reply.outcome == HTTP_RETRY && !gives_up(courier); attempt++) {
		http_post(courier->http, &request, &reply);
		record_reply(courier, &reply);
		if (reply.outcome == HTTP_RETRY)
			back_off(courier, reply.retry_after_ns);
	}
	buffer_deinit(&request.query);
	buffer_deinit(&request.content_type);
	buffer_deinit(&request.body);
	if (reply.outcome != HTTP_DELIVERED)
		return false;
	courier->backoff_ns = 0;
	if (courier->deadline_ns)
		courier->deadline_ns = clock_now_ns() + courier->options->timeout_ns;
	return true;
}

static void *run(void *argument)
{
	struct courier *courier = argument;
	struct piece *piece;

	while ((piece = (struct piece *)channel_receive(&courier->queue))) {
		courier->queued--;
		if (!deliver(courier, piece))
			save(courier, piece);
		piece_destroy(piece);
	}
	courier->done = true;
	return NULL;
}

void courier_take(struct courier *courier, struct parcel_list *pieces)
{
	struct piece *oldest;

	for (const struct parcel *parcel = pieces->first; parcel; parcel = parcel->next)
		courier->queued++;
	channel_send(&courier->queue, pieces);
	if (!courier->has_thread)
		courier->has_thread = pthread_create(&courier->thread, NULL, run, courier) == 0;
	while ((!courier->has_thread || courier->queued > QUEUE_PIECES ||
		!channel_has_room(&courier->queue)) &&
	       (oldest = (struct piece *)channel_try_receive(&courier->queue))) {
		courier->queued--;
		save(courier, oldest);
		piece_destroy(oldest);
	}
}

void courier_close(struct courier *courier, bool hurry)
{
	if (!courier->deadline_ns)
		courier->deadline_ns = clock_now_ns() + courier->options->timeout_ns;
	courier->hurries |= hurry;
	channel_close(&courier->queue);
}

bool courier_is_done(struct courier *courier)
{
	return !courier->has_thread || courier->done;
}

const struct courier_totals *courier_totals(const struct courier *courier)
{
	return &courier->totals;
}
