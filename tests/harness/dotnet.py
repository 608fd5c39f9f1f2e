"""Compiles and starts C# targets with what scripts/fetch-dotnets has fetched."""
import fcntl
import hashlib
import json
import os
import shutil
import subprocess

from harness.lab import BUILD, ROOT, TARGETS

VERSIONS = (8, 9, 10)
SOURCES = sorted((TARGETS / "dotnet").glob("*.cs"))
CONFIGURATION = {"runtimeOptions": {
    "rollForward": "Major", "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}

# The managed frames of each scene of Scenes.cs, from its own method to the leaf.
SPIN = ["Demo.Scenes.Spin", "Demo.Scenes.Leaf"]
OUTER = ["Demo.Scenes.Outer", "Demo.Scenes.Middle", "Demo.Scenes.Leaf"]
CALLEES = {
    "Calls": OUTER,
    "Library": ["System.Collections.Generic.List`1.ForEach", "Demo.Scenes.<>c.<Library>b", *SPIN],
    "Interfaces": ["Demo.Scenes.Shape`1.Area", "Demo.Scenes.Shape`1.Inner.Measure", SPIN[1]],
    "Allocas": ["Demo.Scenes.Grow", "Demo.Scenes.Large", *SPIN],
    "Finally": SPIN,
    "Native": ["Demo.Scenes.Compare", *SPIN],
    "Dynamic": ["Demo.Emitted", *SPIN],
}


def home(version):
    path = ROOT / f"build/conda/dotnet-{version}/lib/dotnet"
    assert path.exists(), "run scripts/fetch-dotnets"
    return path


def environment(**settings):
    """With diagnostics off, there is no socket that sampler could use."""
    settings = {"EnableDiagnostics": 0, "CLI_TELEMETRY_OPTOUT": 1,
                "SYSTEM_GLOBALIZATION_INVARIANT": 1, **settings}
    return {**{key: value for key, value in os.environ.items() if not key.startswith("DOTNET_")},
            **{f"DOTNET_{key}": str(value) for key, value in settings.items()}}


def compile_command(output):
    """The compiler alone: no project, no packages and no build server."""
    compiler, = home(8).glob("sdk/*/Roslyn/bincore/csc.dll")
    references = sorted(home(8).glob("packs/Microsoft.NETCore.App.Ref/*/ref/*/System*.dll"))
    return [home(8) / "dotnet", compiler, "-nologo", "-noconfig", "-optimize", "-unsafe",
            "-deterministic", f"-out:{output}", *(f"-r:{path}" for path in references), *SOURCES]


def scenes():
    """Scenes.dll, compiled once for each content of its sources."""
    key = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:16]
    assembly = BUILD / "targets" / key / "Scenes.dll"
    configuration = assembly.with_suffix(".runtimeconfig.json")
    assembly.parent.mkdir(parents=True, exist_ok=True)
    with open(assembly.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not configuration.exists():
            subprocess.run(compile_command(assembly), env=environment(), check=True)
            configuration.write_text(json.dumps(CONFIGURATION))
    return assembly


def copy_scenes(path):
    for suffix in (".dll", ".runtimeconfig.json"):
        shutil.copy(scenes().with_suffix(suffix), path.with_suffix(suffix))
    return path


def play(lab, version, *names, **settings):
    return lab.launch(home(version) / "dotnet", scenes(), *names, env=environment(**settings))


def managed(sample):
    """The names of the managed frames, the root first, without the numbers of lambdas."""
    return [frame.name.split("__")[0] for frame in reversed(sample.frames)
            if frame.mapping and frame.mapping.path == "[language:dotnet]"]


def on_thread(tid):
    return lambda sample: sample.labels.get("tid") == tid


def is_expected(sample, callees=CALLEES):
    """Whether a sample of the main thread is complete, and has just the callers that it should."""
    names = [name for name in managed(sample) if not name.startswith(("IL_STUB", "[stub]"))
             and name != "Demo.Scenes.qsort"]
    return sample.complete and bool(names) and any(
        names == ["Demo.Scenes.Main", f"Demo.Scenes.{scene}", *chain][:len(names)]
        for scene, chain in callees.items())
