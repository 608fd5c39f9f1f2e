/* Waits in vfork for a child that never calls exec. The C library keeps the return address in a
 * register. */
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/targets/target.h"

static FRAME void in_spawn(void)
{
	if (vfork() == 0) {			  /* NOLINT */
		prctl(PR_SET_PDEATHSIG, SIGKILL); /* NOLINT */
		ready();
		pause();
		_exit(0);
	}
	burn(1);
}

static FRAME void in_parent(void)
{
	in_spawn();
	burn(1);
}

int main(void)
{
	in_parent();
}
