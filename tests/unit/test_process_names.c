#include <string.h>

#include "base/buffer.h"
#include "base/random.h"
#include "cli/finding/names.h"
#include "cli/finding/script.h"
#include "cli/finding/thread_glob.h"
#include "tests/unit/unit.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static void check_names(const char *kernel_name, const char *executable, const char *const *words,
			const char *expected)
{
	AUTO(names_deinit) name_list names = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };

	names_derive(&(struct naming){ kernel_name, executable, words }, &names);
	vec_each(name, &names)
		buffer_printf(&text, "%s%s", text.size ? "|" : "", *name);
	assert_string_equal(buffer_text(&text), expected);
}

TEST(a_program_goes_by_its_word_its_file_and_its_title)
{
	check_names("nginx", "/usr/sbin/nginx", WORDS("nginx: worker process  "),
		    "nginx|/usr/sbin/nginx|nginx: worker process");
	check_names("sshd", NULL, WORDS("sshd: ann@pts/0"), "sshd|sshd: ann@pts/0");
	check_names("zsh", "/bin/zsh-5", WORDS("-zsh"), "zsh|zsh-5|/bin/zsh-5|-zsh");
	check_names("run", "/My App/run", WORDS("/My App/run"), "run|/My App/run");
	check_names("run", "/a b/run", WORDS("./a b/run"), "run|/a b/run|./a b/run");
	check_names("bare", NULL, WORDS(NULL), "bare");
}

TEST(a_script_comes_first_whatever_its_interpreter)
{
	check_names("a-very-long-scr", "/bin/gawk", WORDS("awk", "-f", "/x/a-very-long-script"),
		    "a-very-long-script|awk|gawk|a-very-long-scr|/x/a-very-long-script|/bin/gawk");
	check_names("less", NULL, WORDS("less", "job.sh"), "less");
	check_names("sh", NULL, WORDS("sh", "/dev/fd/3"), "sh|/dev/fd/3");
}

static void check_script(const char *const *words, const char *expected)
{
	assert_string_equal(script_find(words[0], words) ?: "(none)", expected ?: "(none)");
}

TEST(options_are_not_taken_for_the_script)
{
	check_script(WORDS("python3.12", "-u", "-X", "dev", "a.py", "b.py"), "a.py");
	check_script(WORDS("python", "-m", "http.server"), "http.server");
	check_script(WORDS("python", "-Wonce", "a.py"), "a.py");
	check_script(WORDS("python3", "-uc", "code", "a.py"), NULL);
	check_script(WORDS("python3", "-", "a.py"), NULL);
	check_script(WORDS("python3", "-W"), NULL);
	check_script(WORDS("bash", "-euo", "pipefail", "--", "a.sh"), "a.sh");
	check_script(WORDS("bash", "-lc", "a.sh"), NULL);
	check_script(WORDS("node", "-r", "hook.js", "--max-old-space-size=9", "a.js"), "a.js");
	check_script(WORDS("perl", "-ne", "print"), NULL);
	check_script(WORDS("pythonic", "a.py"), NULL);
}

TEST(near_names_are_typos_and_parts)
{
	assert_int_equal(names_distance("NGINX", "nginx"), 0);
	assert_int_equal(names_distance("ngnix", "nginx"), 2);
	assert_int_equal(names_distance("redis", "redis-server"), 7);
	assert_true(names_distance("redis", "bash") < 0);
	assert_true(names_distance("go", "cargo") < 0);
}

TEST(thread_glob_is_cut_where_the_kernel_cuts_a_name)
{
	static const char *const cases[][2] = {
		{ "worker", "worker" },
		{ "order-processor", "order-processor" },
		{ "order-processor*", "order-processor*" },
		{ "http-nio-8080-exec-12", "http-nio-8080-e" },
		{ "http-nio-8?8?-exec-*", "http-nio-8?8?-e" },
		{ "http-nio-*-exec-12-or-longer", "http-nio-*-exec-12-or-longer" },
		{ "[!]a][[:digit:]x]\\*456789012345678", "[!]a][[:digit:]x]\\*456789012345" },
		{ "[2345678901234567", "[23456789012345" },
		{ "12345678901234\\", "12345678901234\\" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *cut = thread_glob_for_kernel(cases[i][0]);

		assert_string_equal(cut, cases[i][1]);
	}
}

TEST(any_command_line_gives_distinct_names_that_are_not_empty)
{
	static const char *const pieces[] = { "",   "-",  "--", "/", ":",    " ",   "sh",
					      "-c", "-o", "+",	"*", "\xff", "node" };
	struct random random = { 1 };

	for (int round = 0; round < 3000; round++) {
		AUTO(names_deinit) name_list names = { 0 };
		char texts[5][16];
		const char *words[] = { texts[2], texts[3], texts[4], NULL };

		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			stpcpy(stpcpy(texts[i], pieces[random_below(&random, ARRAY_SIZE(pieces))]),
			       pieces[random_below(&random, ARRAY_SIZE(pieces))]);
		words[random_below(&random, ARRAY_SIZE(words))] = NULL;
		names_derive(&(struct naming){ texts[0], texts[1], words }, &names);
		assert_true(!*texts[0] || names_have(&names, texts[0]));
		vec_each(name, &names) {
			name_list earlier = { names.items, name - names.items, 0 };

			assert_true(**name && !names_have(&earlier, *name));
		}
	}
}
