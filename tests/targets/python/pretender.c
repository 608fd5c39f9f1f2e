/* Looks like a Python whose version is VERSION. */
#include <stdio.h>

#ifndef VERSION
#define VERSION 0
#endif

const unsigned long Py_Version = VERSION;

const char *Py_GetVersion(void);

const char *Py_GetVersion(void)
{
	return "";
}

int main(void)
{
	puts("ready");
	fflush(stdout);
	for (;;)
		__asm__ volatile("");
}
