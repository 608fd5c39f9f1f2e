#include "profile/tee.h"

struct tee {
	struct sink sink;
	struct error failure;
	size_t count, failed;
	struct sink *sinks[]; /* NULL where one has failed. */
};

static void drop(struct tee *tee, size_t index, const struct error *err)
{
	if (tee->failed++)
		error_advise(&tee->failure, "Also %s", err->text);
	else
		tee->failure = *err;
	tee->sinks[index] = NULL;
}

static bool fail(const struct tee *tee, struct error *err)
{
	*err = tee->failure;
	return false;
}

/* Calls a method of each sink that has it. Its value is whether any sink is left. */
#define FORWARD(sink, method, argument, err)                                                \
	({                                                                                  \
		struct tee *tee_ = CONTAINER_OF(sink, struct tee, sink);                    \
		for (size_t i = 0; i < tee_->count; i++) {                                  \
			struct sink *each_ = tee_->sinks[i];                                \
			if (each_ && each_->method && !each_->method(each_, argument, err)) \
				drop(tee_, i, err);                                         \
		}                                                                           \
		!tee_->failed || tee_->failed < tee_->count || fail(tee_, err);             \
	})

static bool tee_begin(struct sink *sink, const struct profile_header *header, struct error *err)
{
	return FORWARD(sink, begin, header, err);
}

static bool tee_sample(struct sink *sink, const struct sample *sample, struct error *err)
{
	return FORWARD(sink, sample, sample, err);
}

static bool tee_flush(struct sink *sink, const struct profile_footer *so_far, struct error *err)
{
	return FORWARD(sink, flush, so_far, err);
}

static bool tee_end(struct sink *sink, const struct profile_footer *footer, struct error *err)
{
	return FORWARD(sink, end, footer, err) &&
	       (!tee_failure(sink) || fail(CONTAINER_OF(sink, struct tee, sink), err));
}

static void tee_destroy(struct sink *sink)
{
	free(CONTAINER_OF(sink, struct tee, sink));
}

struct sink *tee_create(struct sink *const *sinks, size_t count)
{
	struct tee *tee = xcalloc(1, sizeof(*tee) + count * sizeof(*sinks));

	tee->sink = (struct sink){ tee_begin, tee_sample, tee_flush, tee_end, tee_destroy };
	for (; tee->count < count; tee->count++)
		tee->sinks[tee->count] = sinks[tee->count];
	return &tee->sink;
}

const struct error *tee_failure(const struct sink *sink)
{
	const struct tee *tee = CONTAINER_OF(sink, struct tee, sink);

	return tee->failed ? &tee->failure : NULL;
}
