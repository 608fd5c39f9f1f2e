"""Runs make as a user would, and checks a sampler other than the one in the build folder."""
import os
import re
import subprocess

from harness.lab import BUILD, ROOT, SAMPLER, need

VERSION = (ROOT / "packaging/VERSION").read_text().strip()
JOBS = f"-j{len(os.sched_getaffinity(0))}"


def run(*command, env=(), **options):
    """Runs a command that must succeed, with none of the caller's settings; gives its output."""
    plain = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", "LC_ALL": "C.UTF-8"}
    done = subprocess.run([*map(str, command)], env={**plain, **dict(env)}, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, **options)
    assert done.returncode == 0, f"{command}:\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def make(*arguments, folder=ROOT, **options):
    return run(need("make"), "-s", "-C", folder, *arguments, **options)


def make_without_compiling(*arguments):
    """Other tests are running the program, so it must not be linked again."""
    build = os.path.relpath(BUILD, ROOT)
    return make(f"BUILD={build}", f"--old-file={build}/sampler", *arguments)


def unpack_source(folder):
    """Makes the source archive in `folder` and unpacks it there; gives the source's top."""
    make("dist", f"BUILD={folder}")
    run("tar", "-xf", f"sampler-{VERSION}.tar.gz", cwd=folder)
    return folder / f"sampler-{VERSION}"


def commit_all(folder):
    need("git")
    run("git", "init", "-q", cwd=folder)
    run("git", "add", "--all", "--force", cwd=folder)
    run("git", "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-qm", "All",
        cwd=folder)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_main_job(lab, program, wrapper=()):
    target = lab.target("deep.c", 3, flags=("-g",))
    profile = lab.record(target, samples=20, keep=in_leaf, program=program, wrapper=wrapper)
    for sample in profile.where(in_leaf):
        frames = sample.frames[sample.names.index("leaf"):][:5]
        assert [frame.name for frame in frames] == ["leaf", *3 * ["descend"], "main"]
        assert all(frame.file.endswith("deep.c") and frame.line for frame in frames)
    assert target.alive


def in_leaf(sample):
    return sample.has("leaf") and sample.complete


def help_of(command):
    return run(SAMPLER, command, "--help")


def commands_in_help():
    others = run(SAMPLER, "--help").partition("\nOther commands")[2].partition("\n\n")[0]
    return ["record", *re.findall(r"^  ([a-z]+) ", others, re.MULTILINE)]


def options_in_help(command):
    """Rows of (-x or "", --name, the value's name or "", the help)."""
    rows = re.findall(r"^  (?:(-\w),|   ) (--[\w-]+) (\S*) +(.*)$", help_of(command), re.MULTILINE)
    assert "--help" in (row[1] for row in rows)
    return rows


def formats_accepted():
    refusal = subprocess.run([SAMPLER, "-f", "none"], capture_output=True, text=True).stderr
    return re.findall(r"\w+", re.search(r"one of ([\w, ]+)", refusal)[1])
