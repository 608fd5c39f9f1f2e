"""Where an output goes, and what it may replace."""
import os
import pty
import stat
import subprocess

import pytest

from harness.lab import need, need_root
from harness.pprof import Profile
from harness.profiles import FEED, feed

OTHER = 54321
SUFFIXES = [".pb.gz", ".folded", ".speedscope.json", ".trace.json"]
# Root without its privileges meets the same permission checks as any user.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []


def refused(lab, *arguments, **options):
    """The path is refused before the first sample, which would kill the feeder."""
    done = feed(lab, "kill=1", *arguments, text=True, **options)
    assert done.returncode == 1
    return done.stderr


def under_sudo():
    return {**os.environ, "SUDO_UID": str(OTHER), "SUDO_GID": str(OTHER + 1)}


@pytest.mark.parametrize("path, cause", [
    ("absent/a.pb.gz", "directory 'absent': No such file"),
    ("file/a.pb.gz", "Not a directory"),
    ("folder", "it is a directory"),
    ("folder/", "it is a directory"),
    ("loop", "Too many levels"),
    ("x" * 300, "File name too long"),
    ("locked/a.pb.gz", "Permission denied"),
    ("file", "Permission denied"),
], ids=lambda value: value[:16])
def test_a_bad_path_is_refused_before_sampling(lab, tmp_path, path, cause):
    (tmp_path / "folder").mkdir()
    (tmp_path / "locked").mkdir(0o500)
    (tmp_path / "file").touch(0o400)
    (tmp_path / "loop").symlink_to("loop")
    message = refused(lab, path, wrapper=UNPRIVILEGED)
    assert f"cannot write to {path}" in message and cause in message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_earlier_file_stays_until_there_is_a_valid_new_one(lab, tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text("earlier")
    assert feed(lab, "samples=3000", "depth=100", "kill=2999", path).returncode < 0
    assert feed(lab, path, wrapper=["prlimit", "--fsize=100"]).returncode == 1
    assert path.read_text() == "earlier"
    assert feed(lab, path).returncode == 0
    assert path.read_bytes() != b"earlier"
    assert os.listdir(tmp_path) == [path.name]


def test_a_replaced_file_keeps_its_mode_and_its_other_links_keep_their_content(lab, tmp_path):
    path = tmp_path / "a.pb.gz"
    path.write_text("earlier")
    path.chmod(0o640)
    os.link(path, tmp_path / "twin")
    feed(lab, "flush=10", path, check=True, umask=0o022)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert (tmp_path / "twin").read_text() == "earlier"


def test_a_device_is_written_to_and_not_replaced(lab, tmp_path):
    need_root()
    try:
        os.mknod(tmp_path / "null", stat.S_IFCHR | 0o666, os.stat("/dev/null").st_rdev)
        open(tmp_path / "null", "w").close()
    except PermissionError:
        pytest.skip("cannot make a device here")
    feed(lab, "flush=10", "null", check=True)
    assert (tmp_path / "null").is_char_device()


def test_a_fifo_gets_the_profile_and_stays_a_fifo(lab, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    feeder = lab.spawn(FEED, "flush=10", "fifo", stderr=subprocess.DEVNULL)
    assert Profile.load(tmp_path / "fifo").count() == 100
    assert feeder.wait() == 0 and (tmp_path / "fifo").is_fifo()


@pytest.mark.parametrize("path", ["-", "/dev/fd/1"])
def test_standard_output_may_be_a_pipe_or_a_file(lab, tmp_path, path):
    assert Profile(feed(lab, "flush=10", path, check=True).stdout).count() == 100
    with open(tmp_path / "out", "w+b") as file:
        feed(lab, "flush=10", path, stdout=file, check=True)
        file.seek(0)
        assert Profile(file.read()).count() == 100


def test_a_pipe_whose_reader_has_gone_is_noticed_at_the_next_flush(lab):
    reader, writer = os.pipe()
    os.close(reader)
    done = feed(lab, "flush=10", "kill=11", "-", stdout=writer)
    os.close(writer)
    assert done.returncode == 1 and b"standard output: Broken pipe" in done.stderr


def test_a_binary_format_is_kept_off_the_terminal(lab):
    ends = pty.openpty()
    assert "it is a terminal" in refused(lab, "-", stdout=ends[1])
    for end in ends:
        os.close(end)


def test_the_users_own_link_is_followed_and_stays_a_link(lab, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    (tmp_path / "folder").symlink_to(tmp_path / "deep/er")
    (tmp_path / "deep/er/link").symlink_to("../a.pb.gz")
    feed(lab, "flush=10", "folder/link", check=True)
    assert (tmp_path / "deep/er/link").is_symlink()
    assert Profile.load(tmp_path / "deep/a.pb.gz").count() == 100


@pytest.mark.parametrize("target, path", [("private/precious", "planted"),
                                          ("private/new", "planted"),
                                          ("private", "planted/precious"),
                                          ("private/precious", "own")])
def test_another_users_link_is_not_followed(lab, tmp_path, target, path):
    need_root()
    (tmp_path / "private").mkdir()
    (tmp_path / "private/precious").write_text("earlier")
    (tmp_path / "planted").symlink_to(target)
    (tmp_path / "own").symlink_to("planted")
    os.lchown(tmp_path / "planted", OTHER, OTHER)
    assert f"belongs to another user (uid {OTHER})" in refused(lab, path)
    assert [file.read_text() for file in (tmp_path / "private").iterdir()] == ["earlier"]
    feed(lab, path, env=under_sudo(), check=True)  # Now the link is the invoking user's.


def test_another_users_fifo_in_a_shared_directory_is_refused(lab, tmp_path):
    need_root()
    tmp_path.chmod(0o1777)
    os.mkfifo(tmp_path / "fifo")
    os.chown(tmp_path / "fifo", OTHER, OTHER)
    assert "another user" in refused(lab, "fifo")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_under_sudo_the_file_belongs_to_the_invoking_user(lab, tmp_path, suffix):
    need_root()
    feed(lab, "flush=10", "stacks=3", f"a{suffix}", env=under_sudo(), umask=0o077, check=True)
    status = (tmp_path / f"a{suffix}").stat()
    assert (status.st_uid, status.st_gid) == (OTHER, OTHER + 1)
    assert stat.S_IMODE(status.st_mode) == 0o600


@pytest.mark.parametrize("second", ["a.pb.gz", "./a.pb.gz", "link", "-"])
def test_one_file_given_twice_is_refused(lab, tmp_path, second):
    (tmp_path / "link").symlink_to("a.pb.gz")
    with open(tmp_path / "a.pb.gz", "wb") as file:
        assert "are the same file" in refused(lab, "a.pb.gz", second, stdout=file)


def test_one_failing_output_does_not_lose_the_others(lab, tmp_path):
    done = feed(lab, "flush=10", "a.trace.json", "a.pb.gz", wrapper=["prlimit", "--fsize=30000"])
    assert done.returncode == 1 and b"a.trace.json: File too large" in done.stderr
    assert Profile.load(tmp_path / "a.pb.gz").count() == 100
    assert os.listdir(tmp_path) == ["a.pb.gz"]


def on_small_disk(lab, kilobytes, *arguments):
    """Feeds disk/a.pb.gz, and gives the messages, the file and the disk's listing."""
    unshare = [need("unshare"), "-m" if os.geteuid() == 0 else "-Urm"]
    (lab.directory / "disk").mkdir()
    mount = f"mount -t tmpfs -o size={kilobytes}k small disk"
    if subprocess.run([*unshare, "sh", "-c", mount], cwd=lab.directory).returncode:
        pytest.skip("cannot mount a file system")
    done = feed(lab, *arguments, "disk/a.pb.gz", text=True,
                wrapper=[*unshare, "sh", "-c", f'{mount}; "$@"; ls -A disk; cp disk/* .', "sh"])
    return done.stderr, Profile.load(lab.directory / "a.pb.gz"), done.stdout.split()


def test_a_full_disk_leaves_all_that_was_flushed(lab):
    messages, profile, listing = on_small_disk(lab, 256, "samples=99999", "depth=20", "flush=99")
    assert "No space left on device" in messages and listing == ["a.pb.gz"]
    assert profile.count() == int(messages.split()[-1]) > 0


def test_a_disk_too_full_for_compacting_loses_nothing(lab):
    messages, profile, listing = on_small_disk(lab, 400, "samples=1000", "stacks=500", "depth=100",
                                               "flush=100")
    assert messages == "1000\n" and listing == ["a.pb.gz"]
    assert profile.count() == 1000 and len(profile.samples) == 1000


def test_a_file_size_limit_leaves_all_that_was_flushed(lab, tmp_path):
    done = feed(lab, "samples=99999", "flush=99", "a.pb.gz", wrapper=["prlimit", "--fsize=50000"])
    assert done.returncode == 1 and b"File too large" in done.stderr
    assert Profile.load(tmp_path / "a.pb.gz").count() == int(done.stderr.split()[-1]) > 0
