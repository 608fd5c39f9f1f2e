"""Choosing JVMs by main class and by jar."""
import json
import re
import shutil
import subprocess

import pytest

from harness import java
from harness.browser import Page, chromium
from harness.kin import start_kin, unique_name
from harness.lab import PATIENCE_S, SAMPLER, need, wait_for

pytestmark = pytest.mark.fetched


def new_class():
    return "com.example." + unique_name("Main")


def simple(name):
    return name.rpartition(".")[2]


def mains(profile):
    """The PID of each JVM that was seen in its main method, with the class."""
    return {(sample.labels["pid"], name.removesuffix(".main")) for sample in profile.samples
            for name in java.methods(sample) if name.endswith(".main")}


def seen(*pairs):
    return lambda profile: {(process.pid, name) for process, name in pairs} <= mains(profile)


def listed(lab, pid):
    processes = json.loads(lab.sampler("ps", "--json").stdout)["processes"]
    return next(entry for entry in processes if entry["pid"] == pid)


def namespaces():
    wrapper = [need("unshare"), "-Urpf", "--mount-proc", "--kill-child"]
    if subprocess.run([*wrapper, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("cannot make namespaces")
    return wrapper


@pytest.mark.parametrize("spell", [str, simple], ids=["qualified", "simple"])
def test_one_of_two_is_chosen_by_its_main_class(lab, spell):
    name = new_class()
    wanted = java.launch_named(lab, 17, name)
    java.launch_named(lab, 17, name + "2")
    profile = lab.recorder(None, "-n", spell(name)).wait_until(seen((wanted, name))).stop()
    assert profile.labels("pid") == {wanted.pid}


def test_two_of_one_name_are_joined_by_a_third_and_one_ends_early(lab):
    name = new_class()
    first, second = java.launch_named(lab, 8, name), java.launch_named(lab, 25, name)
    recorder = lab.recorder(None, "-n", name).wait_until(seen((first, name), (second, name)))
    first.popen.stdin.close()
    first.wait()
    late = java.launch_named(lab, 11, name)
    profile = recorder.wait_until(seen((late, name))).stop()
    assert mains(profile) == {(jvm.pid, name) for jvm in (first, second, late)}
    assert f"(PID {first.pid}), exited" in profile.messages


def test_a_name_and_a_pid_mix(lab):
    name, other = new_class(), new_class()
    named, numbered = java.launch_named(lab, 21, name), java.launch_named(lab, 17, other)
    recorder = lab.recorder(numbered, "-n", simple(name))
    profile = recorder.wait_until(seen((named, name), (numbered, other))).stop()
    assert profile.labels("pid") == {named.pid, numbered.pid}


def test_without_such_a_jvm_it_fails_and_writes_nothing(lab):
    name = new_class()
    java.launch_named(lab, 17, name)
    result = lab.sampler("-n", name + "x", "-d", "0.1")
    assert result.returncode == 1
    assert f"no process is named '{name}x'" in result.stderr
    assert not list(lab.directory.glob("*.pb.gz"))


@pytest.mark.parametrize("version", java.VERSIONS)
def test_ps_and_n_need_no_shared_perf_memory(lab, version):
    name = new_class()
    jvm = java.launch_named(lab, version, name, "-XX:+PerfDisableSharedMem")
    entry = listed(lab, jvm.pid)
    assert (entry["runtime"], entry["name"]) == ("java", simple(name))
    assert re.fullmatch(r"8u\d+" if version == 8 else rf"{version}(\.\d+)*", entry["version"])
    wait_for(lambda: f"{name}.main" in lab.sampler("dump", "-n", name).stdout, "main in a dump")


def test_a_jar_names_its_jvm_even_with_spaces_in_its_path(lab):
    jar = lab.directory / "my apps" / (unique_name("an app ") + ".jar")
    jar.parent.mkdir()
    shutil.copy(java.classes(), jar)
    jvm = lab.launch(java.tool(17), "-Xmx32m", "-jar", jar, "an argument")
    assert listed(lab, jvm.pid)["names"][:2] == [jar.name, str(jar)]
    lab.recorder(None, "-n", jar.name).wait_until(seen((jvm, "lab.Calls")))


def test_a_jvm_in_a_container_has_its_name_its_threads_and_its_frames(lab):
    name = new_class()
    java.launch_named(lab, 17, name, "-XX:+PerfDisableSharedMem", wrapper=namespaces())
    lab.recorder(None, "-n", name).wait_for_samples(
        1, lambda s: s.has(f"{name}.main") and s.complete and s.labels["thread_name"] == "main")


def test_n_java_takes_every_jvm(lab):
    """In a PID namespace of its own, where there are no others."""
    script = ('mkfifo in out; exec 3<>in 4<>out; "$1" -cp "$3" lab.Idles <&3 >&4 & '
              '"$2" -cp "$3" lab.Waits <&3 >&4 & read a <&4; read b <&4; "$4" dump -n java')
    output = subprocess.run(
        [*namespaces(), "sh", "-c", script.replace(" -cp", " -XX:-UsePerfData -cp"), "sh",
         java.tool(8), java.tool(21), java.classes(), SAMPLER],
        cwd=lab.directory, capture_output=True, text=True, timeout=PATIENCE_S).stdout
    assert len(set(re.findall(r"\(PID (\d+)\)", output))) == 2, output
    assert "lab.Waits.park" in output


def test_a_jvm_and_a_native_process_share_a_page_and_each_can_be_chosen(lab):
    name = new_class()
    jvm, native = java.launch_named(lab, 21, name), start_kin(lab)
    recorder = lab.recorder(native, "-n", name, "-o", "both.html", "--value", "wall")
    recorder.wait_until(seen((jvm, name)))
    recorder.wait_for_samples(1, lambda s: s.labels["pid"] == native.pid and s.has("main")).stop()
    with chromium() as driver:
        page = Page(driver, lab.directory / "both.html", "#view=functions")
        for process, has_java in ((jvm, True), (native, False)):
            entry = next(line for line in page.text("#process").split("\n")
                         if f"({process.pid})" in line)
            page.choose("process", entry)
            page.settle()
            wait_for(lambda: page.table() and has_java == any(
                "java.io.FileInputStream" in " ".join(row) for row in page.table()),
                lambda: page.table())
        assert page.complaints() == []
