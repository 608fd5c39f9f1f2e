"""Compiles for the emulated arm64 machine, which has no compiler, on the machine that runs it.

Both have the checkout at one path. Requests and answers are lines of JSON on a serial port.
"""
import base64
import json
import os
import subprocess
from pathlib import Path

PORT = os.environ.get("SAMPLER_COMPILER_PORT")


def request(command, program):
    """Has the host run a compiler's command that lacks its -o. Nothing comes of an unknown one."""
    with open(PORT, "r+b", buffering=0) as port:
        question = json.dumps([list(map(str, command)), str(program)]).encode() + b"\n"
        while question:
            question = question[port.write(question):]
        line = bytearray()
        while not line.endswith(b"\n"):
            line += port.read(1 << 16)
    answer = json.loads(line)
    assert "errors" not in answer, answer["errors"]
    if answer:
        program.write_bytes(base64.b64decode(answer["program"]))
        program.chmod(0o755)


def _answer(compiler, arguments, program):
    if not compiler:
        return {}
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        partial = program.with_suffix(".partial")
        result = subprocess.run([compiler, "-o", partial, *arguments], capture_output=True,
                                text=True, check=False)
        if result.returncode:
            return {"errors": result.stderr}
        partial.rename(program)
    return {"program": base64.b64encode(program.read_bytes()).decode()}


def serve(port, find_compiler):
    """The host's side. `find_compiler` gives the cross compiler for a name, or None."""
    for line in port:
        (name, *arguments), program = json.loads(line)
        port.write(json.dumps(_answer(find_compiler(name), arguments, Path(program))).encode())
        port.write(b"\n")
        port.flush()
