"""Targets for finding and launching: tests/targets/kin.c, under names that no other test has."""
import secrets
import select
import shutil
import subprocess
from pathlib import Path

from harness.lab import PATIENCE_S, build, wait_for
from harness.system import as_nobody, public_copies, status, switches, tids

ESCAPING_NAME = "a\033[2J\033]0;b\007"
ESCAPED_NAME = r"a\x1b[2J\x1b]0;b\x07"


def unique_name(stem="k"):
    return stem + secrets.token_hex(6)


def program_named(lab, name):
    path = lab.directory / name
    if not path.exists():
        shutil.copy(build("kin.c", "-g"), path)
    return path


def start_kin(lab, name=None, **options):
    return lab.launch(program_named(lab, name or unique_name()), **options)


def has_pids(*processes):
    """A condition on a profile, for Processes or PIDs."""
    wanted = {int(getattr(process, "pid", process)) for process in processes}
    return lambda profile: wanted <= profile.labels("pid")


def stat_fields(pid):
    """The fields of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()


def all_switches(pid, but=()):
    """How often each thread has left a CPU. A stop would add to that."""
    return {tid: switches(pid, tid) for tid in tids(pid) if tid not in but}


def wait_until_asleep(pid, but=()):
    """Until every thread is blocked, and none has run while that was checked."""
    def is_blocked(tid):
        return (status(pid, "State", tid) == "S" and
                not Path(f"/proc/{pid}/task/{tid}/syscall").read_text().startswith("running"))

    def settled():
        before = all_switches(pid, but)
        return all(map(is_blocked, before)) and all_switches(pid, but) == before

    wait_for(settled, "every thread to sleep")


def spawn_as_nobody(lab, *arguments):
    """Starts sampler without privileges. Its messages come with its output."""
    with public_copies() as folder:
        process = lab.spawn(*as_nobody(), folder / "sampler", *arguments, cwd="/",
                            stderr=subprocess.STDOUT)
        select.select([process.popen.stdout], [], [], PATIENCE_S)
    return process
