"""Which tests run on the emulated machine, by the kernel's page size in KiB."""


def live(*names):
    return [f"tests/live/test_{name}" for name in names]


def but(*names):
    return [f"--deselect={test}" for test in live(*names)]


OWN = live("restart.py", "aarch64.py")

USUAL_PAGES = 4
FULL = {
    4: [*OWN, *live("unwinding.py", "sleeping_stacks.py", "blocked_calls.py", "signals.py"),
        # Its linker script is in the guest, and the linker is not.
        *but("unwinding.py::test_code_in_a_later_segment")],
    16: [*OWN, *live("sleeping_stacks.py", "finding_code.py::test_files_that_are_gone",
                     "finding_code.py::test_library_mapped_twice",
                     "finding_code.py::test_library_with_a_base_address_of_its_own")],
}

# Only tests whose outcome cannot depend on how fast or how evenly the machine runs.
QUICK_PAGES = 4
QUICK = [*OWN, *but("aarch64.py::test_exec_of_a_32_bit_program")]
