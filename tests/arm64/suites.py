"""Which tests run on the emulated machine, by the kernel's page size in KiB."""


def live(*names):
    return [f"tests/live/test_{name}" for name in names]


USUAL_PAGES = 4
FULL = {
    4: live("unwinding.py", "sleeping_stacks.py", "blocked_calls.py", "signals.py"),
    16: live("sleeping_stacks.py"),
}

QUICK_PAGES = 4
QUICK = live("sleeping_stacks.py")
