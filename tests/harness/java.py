"""The fetched JDKs, and the Java targets."""
import hashlib
import os
import subprocess
import zipfile
from functools import cache

import pytest

from harness.lab import BUILD, ROOT, TARGETS, build

VERSIONS = [8, 11, 17, 21, 25]


def tool(version, name="java"):
    path = ROOT / f"build/conda/jdk-{version}/bin" / name
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run scripts/fetch-jdks first")
    return path


@cache
def classes():
    """A jar of tests/targets/java, compiled once for each content. Its main class is Calls."""
    sources = sorted((TARGETS / "java").glob("*.java"))
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    jar = BUILD / "targets" / key / "targets.jar"
    if not jar.exists():
        folder = jar.parent / str(os.getpid())
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([tool(8, "javac"), "-d", folder, *sources], check=True)
        with zipfile.ZipFile(folder / "jar", "w") as archive:
            archive.writestr("META-INF/MANIFEST.MF", "Main-Class: lab.Calls\n")
            for path in folder.glob("lab/*"):
                archive.write(path, path.relative_to(folder))
        (folder / "jar").rename(jar)
    return jar


def natives(*flags):
    return build("natives.c", "-shared", "-fPIC", *flags)


def command(version, main, *arguments, flags=()):
    return [tool(version), "-Xmx256m", *flags, "-cp", classes(), f"lab.{main}", *arguments]


def launch(lab, version, main, *arguments, flags=()):
    return lab.launch(*command(version, main, *arguments, flags=flags))


def launch_javac(lab, version):
    """A JVM whose thread "worker" keeps compiling java.util from the JDK's own sources."""
    home = tool(version).resolve().parents[1]
    sources = lab.directory / f"sources-{version}"
    with zipfile.ZipFile(home / ("src.zip" if version == 8 else "lib/src.zip")) as archive:
        names = [name for name in archive.namelist() if name.endswith(".java") and
                 name.removeprefix("java.base/").startswith("java/util/concurrent/")]
        archive.extractall(sources, names)
    patch = [] if version == 8 else ["--patch-module", f"java.base={sources}/java.base"]
    with open(lab.directory / "javac.log", "w") as log:
        return lab.launch(*command(version, "Compiles", "-d", lab.directory, "-nowarn", *patch,
                                   *(sources / name for name in names)), stderr=log)


def launch_named(lab, version, name, *flags, wrapper=()):
    """A JVM that waits in the main class `name`, which may be in a package."""
    package, _, simple = name.rpartition(".")
    placeholder = b"lab/Idles"
    internal = name.replace(".", "/").encode()
    with zipfile.ZipFile(classes()) as jar:
        code = jar.read("lab/Idles.class")
    path = lab.directory / package.replace(".", "/") / f"{simple}.class"
    path.parent.mkdir(parents=True, exist_ok=True)
    # A name in a class file is a length and the text, and nothing points past it.
    path.write_bytes(code.replace(len(placeholder).to_bytes(2, "big") + placeholder,
                                  len(internal).to_bytes(2, "big") + internal))
    return lab.launch(*wrapper, tool(version), "-Xmx32m", *flags, "-cp", lab.directory, name)


def is_java(frame):
    """Whether it is a Java method, and no stub or mark."""
    return bool(frame.mapping and frame.mapping.path == "[language:java]" and
                not frame.name.startswith("["))


def methods(sample):
    return [frame.name for frame in sample.frames if is_java(frame)]


def in_thread(name):
    return lambda sample: sample.labels.get("thread_name") == name


def is_whole(sample):
    return sample.complete and not sample.has("[gap]")


# Who may call each method of Calls.java.
CALLERS = {
    "loop": {"$$Lambda.run"}, "$$Lambda.applyAsLong": {"loop"},
    "lambda$loop$0": {"$$Lambda.applyAsLong"}, "measure": {"lambda$loop$0"},
    "$Tree.branch": {"$Tree.area", "$Tree.branch"},
    **{f"${shape}.area": {"measure"} for shape in ("Square", "Copier", "Maker", "Tree")}}


def has_right_callers(sample):
    """For a sample of Calls.java."""
    names = [name.removeprefix("lab.Calls").removeprefix(".") for name in methods(sample)]
    return "loop" in names and all(caller in CALLERS.get(callee, {caller})
                                   for callee, caller in zip(names, names[1:]))
