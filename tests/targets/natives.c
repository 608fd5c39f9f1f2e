/* The native methods of the Java targets. It declares the little of JNI that it uses. */
#include <stdbool.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/targets/target.h"

/* Places in the table of functions, which the JNI specification fixes. */
enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141
};

typedef void *const *const *environment;
typedef void *get_method(environment, void *class, const char *name, const char *signature);
typedef void call_method(environment, void *class, void *method, ...);

void Java_lab_Natives_callBack(environment jni, void *class, bool sleeps);
void Java_lab_Natives_work(environment jni, void *class, bool sleeps);
long Java_lab_Gaps_timesSlept(void);
long Java_lab_Gaps_threadId(void);

void Java_lab_Natives_callBack(environment jni, void *class, bool sleeps)
{
	void *method =
		((get_method *)(*jni)[GET_STATIC_METHOD_ID])(jni, class, "calledBack", "(Z)V");

	((call_method *)(*jni)[CALL_STATIC_VOID_METHOD])(jni, class, method, sleeps);
	burn(1);
}

static FRAME void native_leaf(bool sleeps)
{
#if defined(HIDES_CALLER) && defined(__x86_64__)
	__asm__ volatile(".cfi_undefined rip");
#elif defined(HIDES_CALLER)
	__asm__ volatile(".cfi_undefined x30");
#endif
	if (sleeps)
		pause();
	burn(20000);
}

void Java_lab_Natives_work(environment jni, void *class, bool sleeps)
{
	(void)jni, (void)class;
	native_leaf(sleeps);
	burn(1);
}

long Java_lab_Gaps_timesSlept(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

long Java_lab_Gaps_threadId(void)
{
	return gettid();
}
