"""Runs qemu, and answers what the guest asks of this machine."""
import shutil
import socket
import subprocess
import sys
import threading

from arm64 import WORK, toolchain
from harness import cross

RESULTS = WORK / "results"

# The architected cipher for pointer authentication, and wide vectors, are very slow to emulate.
CPU = "max,pauth-impdef=on,sve=off,sme=off"
KERNEL_OPTIONS = "console=ttyAMA0 quiet panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0"


def _command(kernel, initramfs, sockets):
    """The ports are for the command's output, the compiler and the results."""
    ports = [*(f"socket,fd={fd}" for fd in sockets), "file,path=results.tar"]
    command = ["qemu-system-aarch64", "-nodefaults", "-display", "none", "-nic", "none",
               "-no-reboot", "-machine", "virt,gic-version=3", "-cpu", CPU, "-smp", "2",
               "-m", "3G", "-kernel", kernel.image, "-initrd", initramfs,
               "-append", KERNEL_OPTIONS, "-serial", "file:console.log",
               "-device", "virtio-serial-device"]
    for number, port in enumerate(ports, 1):
        command += ["-chardev", f"{port},id=port{number}",
                    "-device", f"virtserialport,nr={number},chardev=port{number}"]
    return command


def _emulate(kernel, initramfs, timeout_s):
    """Returns whether the machine switched off in time."""
    (output, compiler), far_ends = zip(socket.socketpair(), socket.socketpair())
    sockets = [end.fileno() for end in far_ends]
    threading.Thread(target=cross.serve, args=(compiler.makefile("rwb"), toolchain.compiler),
                     daemon=True).start()
    # The timeout is a process of its own, so that it holds even if this one is killed.
    command = ["timeout", "--foreground", "-k5", str(timeout_s),
               *_command(kernel, initramfs, sockets)]
    with subprocess.Popen(command, cwd=WORK, stdin=subprocess.DEVNULL, pass_fds=sockets) as qemu:
        try:
            for end in far_ends:
                end.close()
            while data := output.recv(65536):
                sys.stdout.buffer.write(data)
                sys.stdout.flush()
        except BaseException:
            qemu.terminate()
            raise
    return qemu.returncode not in (124, 137)


def run(kernel, initramfs, timeout_s):
    """Returns the exit status of the guest's command."""
    shutil.rmtree(RESULTS, ignore_errors=True)
    RESULTS.mkdir()
    for name in ("results.tar", "console.log"):
        (WORK / name).write_bytes(b"")
    in_time = _emulate(kernel, initramfs, timeout_s)
    initramfs.unlink()
    subprocess.run(["tar", "-xf", WORK / "results.tar", "-mC", RESULTS, "--no-same-owner"],
                   capture_output=True, check=False)
    if (RESULTS / "status").exists():
        return int((RESULTS / "status").read_text())
    print((WORK / "console.log").read_text(errors="replace")[-4000:], file=sys.stderr)
    print("test-arm64: the guest " + ("ended before its command did" if in_time else
          f"was stopped after {timeout_s:g} s; --timeout allows more"), file=sys.stderr)
    return 1
