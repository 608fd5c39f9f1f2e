/*
 * Something for scripts/demo to profile: a toy search server. Each worker indexes made-up
 * documents and answers made-up queries; another thread mostly sleeps. It ends when its input does.
 */
#include <ctype.h>
#include <math.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A real program's functions are too large to be inlined; these only pretend. */
#define LARGE __attribute__((noinline))

enum {
	DOCUMENTS = 512,
	DOCUMENT_WORDS = 160,
	TERMS = 1024,
	TEXT_BYTES = 4096,
	WINDOW_BYTES = 12,
	HITS_RANKED = 96,
	HITS_SHOWN = 32,
};

struct hit {
	int document;
	double score;
};

struct shard {
	uint64_t random;
	uint8_t counts[TERMS][DOCUMENTS];
	struct hit hits[DOCUMENTS];
	char text[TEXT_BYTES];
	uint32_t checksum;
};

static inline unsigned pick(struct shard *shard, unsigned limit)
{
	shard->random = shard->random * 6364136223846793005u + 1442695040888963407u;
	return (shard->random >> 33) % limit;
}

static inline unsigned hash_word(const char *word)
{
	uint32_t hash = 2166136261u;

	while (*word)
		hash = (hash ^ (uint8_t)*word++) * 16777619u;
	return hash % TERMS;
}

static inline uint32_t crc_byte(uint32_t crc, uint8_t byte)
{
	crc ^= byte;
	for (int bit = 0; bit < 8; bit++)
		crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return crc;
}

LARGE static void checksum_block(struct shard *shard, size_t size)
{
	for (size_t i = 0; i < size; i++)
		shard->checksum = crc_byte(shard->checksum, shard->text[i]);
}

static inline size_t match_length(const char *a, const char *b)
{
	size_t length = 0;

	while (b[length] && a[length] == b[length])
		length++;
	return length;
}

LARGE static size_t longest_match(const char *at)
{
	size_t longest = 1;

	for (size_t back = 1; back <= WINDOW_BYTES; back++) {
		size_t length = match_length(at - back, at);

		longest = length > longest ? length : longest;
	}
	return longest;
}

LARGE static size_t compress_block(const struct shard *shard)
{
	size_t size = 0;

	for (const char *at = shard->text + WINDOW_BYTES; *at; size++)
		at += longest_match(at);
	return size;
}

LARGE static void store_document(struct shard *shard)
{
	checksum_block(shard, compress_block(shard));
	shard->checksum++;
}

LARGE static void fetch_document(struct shard *shard)
{
	static const char *const stems[] = { "Sampl", "Trac",  "Thread", "Stack", "Fram",
					     "Walk",  "Clock", "Signal", "Cach",  "Symbol" };
	static const char *const endings[] = { "e", "es", "ed", "ing", "er" };
	char *end = shard->text;

	for (int i = 0; i < DOCUMENT_WORDS; i++)
		end = stpcpy(stpcpy(stpcpy(end, stems[pick(shard, 10)]), endings[pick(shard, 5)]),
			     " ");
}

LARGE static void stem_word(char *word)
{
	for (char *at = word; *at; at++)
		*at = (char)tolower((uint8_t)*at);

	char *ending = strstr(word, "ing") ?: strrchr(word, 'e');

	if (ending)
		*ending = 0;
}

LARGE static void add_posting(struct shard *shard, const char *word, unsigned document)
{
	shard->counts[(hash_word(word) + pick(shard, TERMS)) % TERMS][document]++;
}

LARGE static void tokenize(struct shard *shard, unsigned document)
{
	for (char *rest = shard->text, *word; (word = strsep(&rest, " "));) {
		stem_word(word);
		add_posting(shard, word, document);
	}
}

LARGE static void index_document(struct shard *shard)
{
	fetch_document(shard);
	store_document(shard);
	tokenize(shard, pick(shard, DOCUMENTS));
	shard->checksum++;
}

static inline double bm25(unsigned count, int document)
{
	return log(1.5 + document % 7) * count * 2.2 / (count + 1.2);
}

LARGE static void score_term(struct shard *shard, unsigned term)
{
	for (int i = 0; i < DOCUMENTS; i++)
		shard->hits[i].score += bm25(shard->counts[term][i], i);
}

LARGE static void evaluate_clause(struct shard *shard, int depth)
{
	score_term(shard, pick(shard, TERMS));
	for (int i = 0; i < depth; i++)
		evaluate_clause(shard, depth - 1);
}

static int compare_hits(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;

	return (a->score < b->score) - (a->score > b->score);
}

LARGE static void rank_hits(struct shard *shard)
{
	qsort(shard->hits, HITS_RANKED, sizeof(*shard->hits), compare_hits);
	shard->checksum++;
}

LARGE static size_t render_json(struct shard *shard)
{
	size_t size = 0;

	for (const struct hit *hit = shard->hits; hit < shard->hits + HITS_SHOWN; hit++)
		size += snprintf(shard->text + size, TEXT_BYTES - size,
				 "{\"id\": %d, \"score\": %.6f},", hit->document, hit->score);
	return size;
}

LARGE static void send_response(struct shard *shard)
{
	checksum_block(shard, render_json(shard));
	shard->checksum++;
}

LARGE static void answer_query(struct shard *shard)
{
	for (int i = 0; i < DOCUMENTS; i++)
		shard->hits[i] = (struct hit){ .document = i };
	evaluate_clause(shard, 2);
	rank_hits(shard);
	send_response(shard);
	shard->checksum++;
}

static void *serve_requests(void *argument)
{
	struct shard *shard = argument;

	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		if (pick(shard, 5) < 3)
			answer_query(shard);
		else
			index_document(shard);
		if (!pick(shard, 200))
			usleep(5000); /* Waits for the next request. */
	}
	return NULL;
}

static void *expire_sessions(void *argument)
{
	pthread_setname_np(pthread_self(), "janitor");
	for (;;)
		sleep(60);
	return argument;
}

int main(int argc, char **argv)
{
	int workers = argc == 3 && strcmp(argv[1], "--workers") == 0 ? atoi(argv[2]) : 1;
	pthread_t thread;

	/* Under Yama, only root could otherwise attach to a process that is not its own child. */
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	while (workers-- > 0) {
		struct shard *shard = calloc(1, sizeof(*shard));

		if (!shard || pthread_create(&thread, NULL, serve_requests, shard))
			return 1;
	}
	if (pthread_create(&thread, NULL, expire_sessions, NULL))
		return 1;
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
