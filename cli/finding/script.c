#include "cli/finding/script.h"

#include <fnmatch.h>
#include <string.h>

#include "base/alloc.h"

/* Only the syntax of a command line. Patterns are as for fnmatch(3) with FNM_EXTMATCH. */
static const struct interpreter {
	const char *program;
	const char *takes_value; /* Options whose value is the next word. */
	const char *has_code;	 /* Options after which no word is a script. */
} interpreters[] = {
	{ "@(python|pypy)*([0-9.])*([dmt])", "-[WX]|--check-hash-based-pycs", "-*([a-ln-zA-V])c*" },
	{ "@(sh|ash|bash|dash|ksh|mksh|zsh)", "[-+]*([a-z])[oO]|--rcfile|--init-file",
	  "-*([a-z])[cs]*([a-z])" },
	{ "node?(js)",
	  "-[rC]|--@(require|import|loader|experimental-loader|conditions|title|env-file)",
	  "-[ep]|-pe|--@(eval|print)?(=*)" },
	{ "perl*([0-9.])", "-I", "-*([alnpstwT0-9])[eE]*" },
	{ "ruby*([0-9.])", "-[ICEr]", "-*([alnpsw])e*" },
	{ "php*([0-9.])", "-[cdzSt]", "-[rBRE]" },
	{ "lua?(jit)*([-0-9.])", "-[el]", "-" },
	{ "@(tclsh|wish|expect)*([0-9.])", "-encoding|-c", "-" },
};

static bool matches(const char *alternatives, const char *word)
{
	AUTO_FREE char *pattern = xasprintf("@(%s)", alternatives);

	return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static const char *find_operand(const struct interpreter *interpreter, const char *const *word)
{
	enum {
		LONGEST_OPTION = 32 /* Such patterns take long over long words. */
	};

	for (; *word; word++) {
		if (**word != '-' && **word != '+')
			return *word;
		if (strcmp(*word, "--") == 0)
			return word[1];

		AUTO_FREE char *option = xstrndup(*word, LONGEST_OPTION);

		if (strcmp(option, "-") == 0 || matches(interpreter->has_code, option))
			return NULL;
		if (word[1] && matches(interpreter->takes_value, option))
			word++;
	}
	return NULL;
}

const char *script_find(const char *program, const char *const *words)
{
	enum {
		LONGEST_PROGRAM = 16
	};

	if (!words[0] || strlen(program) > LONGEST_PROGRAM)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
		if (fnmatch(interpreters[i].program, program, FNM_EXTMATCH) == 0)
			return find_operand(&interpreters[i], words + 1);
	}
	return NULL;
}
