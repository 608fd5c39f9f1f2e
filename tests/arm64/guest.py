"""What the emulated machine boots: a kernel, and a root that is made of layers."""
import contextlib
import lzma
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

from arm64 import ROOT, WORK, debian, toolchain
from arm64.cpio import Archive

KERNELS = {4: "linux-image-cloud-arm64", 16: r"linux-image-([0-9]+\.[0-9]+-)?arm64-16k"}
MODULES = ["virtio_mmio", "virtio_console"]
PACKAGES = ["busybox", "dash", "util-linux", "python3", "python3-pytest", "python3-pytest-timeout"]
UNUSED = ["/usr/include", "*.a", "*.o", "/usr/lib/*/gconv", "/usr/lib/*/perl*", "/recipe"]
PYTEST = ["python3", "-m", "pytest", "-v", "--durations=5"]
PYCACHE = WORK / "pycache"

Kernel = namedtuple("Kernel", "name image modules")


def _modules(folder, names):
    """Their contents by name, each after those that it needs. Built-in ones have no file."""
    found = {}
    for name in filter(None, names):
        for path in (folder / "usr").rglob(f"{name}.ko*"):
            data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            found |= _modules(folder, re.search(rb"depends=([^\0]*)", data)[1].decode().split(","))
            found[name] = data
    return found


def kernel(pages):
    def fetch(folder):
        debian.unpack([debian.behind(KERNELS[pages])], folder, ["./boot/*", "*/drivers/*virtio*"])

    folder = debian.cached(f"kernel-{pages}k", KERNELS[pages], fetch)
    image, = folder.glob("boot/vmlinuz-*")
    return Kernel(image.name.replace("vmlinuz-", "Linux "), image, _modules(folder, MODULES))


@contextlib.contextmanager
def _archive(path, mode="wb"):
    with open(path, mode) as file:
        archive = Archive(file)
        yield archive
        archive.finish()


def _pack(names, folder):
    tree = folder / "tree"
    debian.unpack(names, tree)
    # This machine's Python is of the same release, and compiles much faster.
    for library in tree.glob("usr/lib/python3*"):
        subprocess.run([sys.executable, "-m", "compileall", "-qq", "-j0", "-s", tree, "-p", "/",
                        "--invalidation-mode=unchecked-hash", library], check=False)
    with _archive(folder / "layer.cpio") as archive:
        archive.add_tree(tree, Path("/"), lambda path: not any(map(path.match, UNUSED)))
    shutil.rmtree(tree)


def _base_names():
    return [*PACKAGES, *toolchain.libraries()]


def base_layer():
    def make(folder):
        _pack({name for name in debian.closure(_base_names()) if not name.endswith("-dev")}, folder)

    return debian.cached("layers/base", (_base_names(), UNUSED), make) / "layer.cpio"


def package_layer(name):
    def make(folder):
        _pack(debian.closure([name]) - debian.closure(_base_names()), folder)

    return debian.cached(f"layers/with-{name}", (_base_names(), UNUSED), make) / "layer.cpio"


def _add_compiled_tests(archive, command):
    """pytest rewrites each test file before it runs it, which takes long under emulation."""
    words = shlex.split(command) if command.startswith(shlex.join(PYTEST)) else []
    if not words:
        return
    environment = {"PATH": os.environ["PATH"], "PYTHONPYCACHEPREFIX": PYCACHE}
    subprocess.run([sys.executable, *words[1:], "--collect-only"], cwd=ROOT, env=environment,
                   capture_output=True, check=False)
    for compiled in (PYCACHE / ROOT.relative_to("/")).rglob("*.pyc"):
        folder = "/" / compiled.parent.relative_to(PYCACHE)
        archive.add_tree(compiled, folder / "__pycache__" / compiled.name)


def initramfs(kernel, layers, files, command):
    path = WORK / "initramfs.cpio"
    with open(path, "wb") as whole:
        for layer in layers:
            whole.write(layer.read_bytes())
    with _archive(path, "ab") as archive:
        archive.add_folder(Path("/modules"))
        for index, module in enumerate(kernel.modules.values()):
            archive.add_data(Path(f"/modules/{index}.ko"), module)
        for file in [ROOT / "tests", ROOT / "setup.cfg", *files]:
            archive.add_tree(file.resolve(), Path(os.path.abspath(file)))
        _add_compiled_tests(archive, command)
        archive.add_tree(ROOT / "tests/arm64/init", Path("/init"))
        script = (f"cd {shlex.quote(str(ROOT))}\nexport SAMPLER_BUILD={shlex.quote(str(WORK))}\n"
                  f'PATH="$PATH:$SAMPLER_BUILD"\n{command}\n')
        archive.add_data(Path("/command"), script.encode())
    return path
