#include "base/vec.h"
#include "tests/unit/unit.h"

static VEC(struct CMUnitTest) tests;

void unit_register(struct CMUnitTest test)
{
	vec_push(&tests, test);
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests(argv[0], tests.items, tests.count, NULL, NULL) != 0;
}
