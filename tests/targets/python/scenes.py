"""`scenes.py NAME` plays the function scene_NAME. A comment `# at X` lets a test find its line."""
import ctypes
import gc
import os
import sys
import threading
import time


def ready():
    print("ready", flush=True)


def spin():
    ready()
    while True: pass  # noqa: E701  # at spin


class Größe:
    def method(self):
        def inner():
            spin()  # at inner
        return list(map(lambda _: inner(), [0]))  # at method


def produce():
    yield Größe().method()  # at produce


class Builder:
    def __init__(self, deep):
        if deep:
            for _ in produce():  # at init
                pass


def build(deep):
    Builder(deep)  # at build


def scene_exact():
    for turn in range(1001):  # So that the interpreter has specialised the calls.
        build(turn == 1000)  # at exact


def descend(depth, then):
    return descend(depth - 1, then) if depth else then()


def scene_deep(depth):
    sys.setrecursionlimit(100000)
    descend(int(depth), spin)


def scene_callback():
    def compare(left, right):
        spin()

    numbers = (ctypes.c_int * 2)(2, 1)
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort(numbers, 2, 4, kind(compare))


def doze(name):
    threading.current_thread().name = name or threading.current_thread().name
    time.sleep(1000)  # at doze


def scene_threads():
    import _thread
    threading.Thread(target=doze, args=[None], name="a name far longer than fifteen bytes").start()
    threading.Thread(target=doze, args=["renamed → 線"]).start()
    _thread.start_new_thread(lambda: time.sleep(1000), ())
    ready()
    time.sleep(1000)


def scene_rivals():
    def compete():
        while True:
            pass

    threading.Thread(target=compete).start()
    ready()
    compete()


def scene_garbage():
    def bystander():
        while True:
            pass

    class Slow:
        def __del__(self):
            time.sleep(0.002)  # Other threads run while the collector is busy.

    kept = [[] for _ in range(100000)]
    gc.disable()
    threading.Thread(target=bystander).start()
    ready()
    while kept:
        cycle = Slow()
        cycle.itself = cycle
        del cycle
        gc.collect()


def scene_churn():
    """Each function is freed, and a different one put at its address."""
    ready()
    for turn in range(10 ** 9):
        kind, space = turn * 7919 % 1009 % 3, {}
        source = "\n" * kind + (f"def outer{kind}(n): return inner{kind}(n)\n"
                                f"def inner{kind}(n): return [sum(range(n))]\n")
        exec(compile(source, f"made{kind}.py", "exec"), space)
        space[f"outer{kind}"](2000 if turn % 500 else 1000000)
        space.clear()


def scene_brief_threads():
    def even():
        sum(range(20000))

    def odd():
        sum(range(20000))

    ready()
    while True:
        threads = [threading.Thread(target=f, name=f.__name__) for f in (even, odd)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()


def scene_heir():
    """In its own PID namespace. After a line, a thread with no name gets the id of one that had."""
    import _thread

    def heir():
        time.sleep(1000)

    former = threading.Thread(target=input, name="former")
    former.start()
    former.join()
    while os.path.exists(f"/proc/self/task/{former.native_id}"):
        time.sleep(0.001)
    with open("/proc/sys/kernel/ns_last_pid", "w") as file:
        file.write(str(former.native_id - 1))
    _thread.start_new_thread(heir, ())
    time.sleep(1000)


def scene_fork():
    def child():
        spin()

    threading.Thread(target=lambda: os.fork() or child()).start()
    time.sleep(1000)


def scene_exec():
    ready()
    sys.stdin.readline()
    os.execv(sys.argv[2], [sys.argv[2], __file__, "exact"])


def scene_retitled():
    ctypes.CDLL(None).prctl(15, b"worker", 0, 0, 0)
    scene_exact()


def scene_subinterpreter():
    import _testcapi
    _testcapi.run_in_subinterp("def within():\n print('ready', flush=True)\n while 1: pass\n"
                               "within()")


if __name__ == "__main__":
    scene = globals()["scene_" + sys.argv[1]]
    scene(*sys.argv[2:2 + scene.__code__.co_argcount])  # at module
