#include "base/sudo.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

id_t sudo_id(const char *variable)
{
	const char *text = getenv(variable);
	char *end;

	if (geteuid() != 0 || !text || *text < '0' || *text > '9')
		return -1;

	unsigned long id = strtoul(text, &end, 10);

	return *end || id > UINT32_MAX ? (id_t)-1 : (id_t)id;
}
