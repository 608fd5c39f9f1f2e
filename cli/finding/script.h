/* Which word of an interpreter's command line is the program that it runs. */
#pragma once

/* `words` ends in NULL. NULL if `program` is no interpreter's name, or it runs no file or module.
 */
const char *script_find(const char *program, const char *const *words);
