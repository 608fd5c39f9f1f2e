#include <sys/wait.h>
#include <unistd.h>

#include "cli/finding/family.h"
#include "tests/unit/unit.h"

TEST(a_reused_pid_is_another_process)
{
	AUTO(census_deinit) struct census census;
	struct proc_stat stat;

	census_init(&census);
	census_update(&census, true);

	struct resident *own = census_find(&census, getpid());

	assert_non_null(own);
	assert_true(census_is_alive(own->pid, own->stat.start_ticks, &stat));

	/* As if an older process had had this PID, and sampler had been suspended since. */
	own->stat.start_ticks--;
	own->is_taken = true;
	census.updated_ns = INT64_MIN / 2;
	assert_false(census_is_alive(own->pid, own->stat.start_ticks, &stat));
	census_update(&census, false);
	assert_false(census_find(&census, getpid())->is_taken);
}

TEST(a_child_is_new_once_and_forgotten_when_gone)
{
	AUTO(census_deinit) struct census census;
	int times_new = 0;

	census_init(&census);
	census_update(&census, true);

	pid_t child = fork();

	if (child == 0)
		_exit(0);
	for (int update = 0; update < 5; update++) {
		census_update(&census, false);
		vec_each(pid, &census.newcomers)
			times_new += *pid == child;
	}
	assert_int_equal(times_new, 1);
	waitpid(child, NULL, 0);
	census_update(&census, true);
	assert_null(census_find(&census, child));
}
