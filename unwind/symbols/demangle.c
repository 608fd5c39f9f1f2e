#include "unwind/symbols/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

/* From libiberty's demangle.h, whose own xmemdup() clashes with ours. */
#define DMGL_NO_OPTS 0
#define DMGL_NO_RECURSE_LIMIT (1 << 18)
typedef void demangle_output(const char *text, size_t size, void *context);
int cplus_demangle_v3_callback(const char *symbol, int options, demangle_output *output,
			       void *context);
int rust_demangle_callback(const char *symbol, int options, demangle_output *output, void *context);

enum {
	CPU_LIMIT_MS = 200,
	OVERRUNS_MAX = 5,
	TEMPLATE_COPIES_MAX = 8192,
};

enum outcome {
	OUTCOME_REFUSED,
	OUTCOME_DONE,
	OUTCOME_OVERRUN,
};

/*
 * Back references let a short symbol stand for an endless name, or for endless work that prints
 * nothing. libiberty has no way to stop, but its callback interface keeps its state on the stack,
 * so both the output callback and a CPU timer may jump out of it.
 */
struct attempt {
	sigjmp_buf escape;
	volatile sig_atomic_t running;
	volatile size_t size;
	char text[NAME_MAX_BYTES + 1];
};

static void collect(const char *text, size_t size, void *context)
{
	struct attempt *attempt = context;
	size_t taken = MIN(size, NAME_MAX_BYTES - attempt->size);

	if (taken) /* An empty Rust identifier comes as NULL. */
		memcpy(attempt->text + attempt->size, text, taken);
	attempt->size += taken;
	if (taken < size)
		siglongjmp(attempt->escape, OUTCOME_DONE);
}

static void on_overrun(int signal, siginfo_t *info, void *context)
{
	struct attempt *attempt = info->si_value.sival_ptr;

	(void)signal, (void)context;
	if (info->si_code == SI_TIMER && attempt->running)
		siglongjmp(attempt->escape, OUTCOME_OVERRUN);
}

/* libiberty puts an array of templates times references on the stack. */
static bool fits_on_stack(const char *symbol)
{
	size_t templates = 0, references = 0;

	for (const char *at = symbol; *at; at++) {
		templates += *at == 'I';
		references += (*at == 'R' || *at == 'O') && (at[1] == 'T' || at[1] == 'S');
	}
	return templates * references <= TEMPLATE_COPIES_MAX;
}

static bool call_libiberty(const char *symbol, struct attempt *attempt)
{
	/* Rust first: its older scheme is valid C++, but with the hash as a last name. */
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, attempt))
		return true;
	attempt->size = 0;
	/* The recursion limit would refuse every symbol over 1024 bytes. */
	return fits_on_stack(symbol) &&
	       cplus_demangle_v3_callback(symbol, DMGL_NO_RECURSE_LIMIT, collect, attempt);
}

static enum outcome run(const char *symbol, struct attempt *attempt)
{
	switch (sigsetjmp(attempt->escape, 0)) {
	case 0:
		attempt->running = true;
		if (call_libiberty(symbol, attempt))
			break;
		attempt->running = false;
		return OUTCOME_REFUSED;
	case OUTCOME_OVERRUN:
		attempt->running = false;
		return OUTCOME_OVERRUN;
	}
	attempt->running = false;
	return OUTCOME_DONE;
}

static enum outcome run_timed(const char *symbol, struct attempt *attempt)
{
	struct sigaction action = { .sa_sigaction = on_overrun,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = attempt };
	struct itimerspec limit = { .it_value = timespec_from_ns(CPU_LIMIT_MS * NS_PER_MS) };
	sigset_t alarm, before;
	timer_t timer;

	event._sigev_un._tid = syscall(SYS_gettid);
	limit.it_interval = limit.it_value;
	if (sigaction(SIGVTALRM, &action, NULL) ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return OUTCOME_OVERRUN;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGVTALRM);
	pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
	timer_settime(timer, 0, &limit, NULL);

	enum outcome outcome = run(symbol, attempt);

	/* A jump out of the handler left the signal blocked; one may be pending for `attempt`. */
	timer_delete(timer);
	if (outcome == OUTCOME_OVERRUN)
		pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return outcome;
}

static void add_without_abi_tags(struct buffer *name, const char *text)
{
	const char *tag, *end;

	while ((tag = strstr(text, "[abi:")) && (end = strchr(tag, ']'))) {
		buffer_add(name, text, tag - text);
		text = end + 1;
	}
	buffer_add_text(name, text);
}

bool demangle(struct demangler *demangler, const char *symbol, struct buffer *name)
{
	struct attempt attempt;

	if ((!text_starts_with(symbol, "_Z") && !text_starts_with(symbol, "_R")) ||
	    strnlen(symbol, NAME_MAX_BYTES) == NAME_MAX_BYTES ||
	    demangler->overruns >= OVERRUNS_MAX)
		return false;
	attempt.size = 0;
	attempt.running = false;

	enum outcome outcome = run_timed(symbol, &attempt);

	demangler->overruns += outcome == OUTCOME_OVERRUN;
	if (outcome != OUTCOME_DONE || !attempt.size)
		return false;
	attempt.text[attempt.size] = '\0';
	add_without_abi_tags(name, attempt.text);
	return true;
}

/* The length without one suffix, such as ".cold" or ".isra.0". */
static size_t without_suffix(const char *symbol, size_t length)
{
	static const char *const suffixes[] = {
		".cold",  ".cold.",   ".isra.",	     ".part.",	     ".constprop.",   ".lto_priv.",
		".llvm.", ".__uniq.", ".localalias", ".localalias.", ".specialized.",
	};
	size_t end = length;

	while (end && isdigit((unsigned char)symbol[end - 1]))
		end--;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t size = strlen(suffixes[i]);
		bool numbered = suffixes[i][size - 1] == '.';

		if (numbered == (end < length) && end > size &&
		    !memcmp(symbol + end - size, suffixes[i], size))
			return end - size;
	}
	return length;
}

size_t symbol_stem_length(const char *symbol, size_t length)
{
	size_t shorter;

	while ((shorter = without_suffix(symbol, length)) < length)
		length = shorter;
	return length;
}
