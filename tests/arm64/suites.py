"""Which tests run on the emulated machine, by the kernel's page size in KiB."""
USUAL_PAGES = 4
FULL = {
    4: ["tests/live/test_aarch64.py"],
    16: ["tests/live/test_aarch64.py"],
}

QUICK_PAGES = 4
QUICK = ["tests/live/test_aarch64.py"]
