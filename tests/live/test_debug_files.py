"""Where debug data is found, and what is refused."""
import lzma
import os
import shutil

import pytest

from harness.lab import build
from harness.symbols import (build_id, build_id_path, keep_debug, names, placed, strip, symbolize,
                             symbols, tool)

CHAIN = ["innermost", "middle", "local_spin"]
NO_BUILD_ID = "-Wl,--build-id=none"


def inlined_address(program):
    return symbols(program)["mark_inlined"]


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build id", "checksum"])
@pytest.mark.parametrize("place", ["opt/app", "opt/app/.debug", "usr/lib/debug/opt/app"])
@pytest.mark.parametrize("in_root", [True, False], ids=["in the root", "in a debug directory"])
def test_debuglink_is_followed(tmp_path, place, flags, in_root):
    program, root = build("named.c", "-g", *flags), tmp_path / "root"
    debug = keep_debug(program, (root if in_root else tmp_path) / place / "linked.dbg")
    strip(program, root / "opt/app/server", debuglink=debug)
    options = [] if in_root else ["-d", tmp_path / place.removesuffix("/opt/app")]
    assert names("/opt/app/server", inlined_address(program), "-r", root, *options) == CHAIN


def test_debuglink_is_followed_on_the_host(tmp_path):
    program, root = build("named.c", "-g"), tmp_path / "root"
    debug = keep_debug(program, tmp_path / "server.dbg")
    strip(program, root / tmp_path.relative_to("/") / "server", debuglink=debug)
    assert names(tmp_path / "server", inlined_address(program), "-r", root) == CHAIN


def test_build_id_is_looked_up_in_the_root_through_its_own_links(tmp_path):
    program = build("named.c", "-g")
    strip(program, tmp_path / "server")
    keep_debug(program, tmp_path / "store/server.debug")
    placed(build_id_path(tmp_path / "usr/lib/debug", program)).symlink_to("/store/server.debug")
    assert names("/server", inlined_address(program), "-r", tmp_path) == CHAIN


@pytest.mark.parametrize("layout", [".build-id/{head}/{tail}.debug", "{head}{tail}/debuginfo",
                                    "server", "server.debug"])
def test_debug_directory_may_have_any_common_layout(tmp_path, layout):
    program = build("named.c", "-g")
    identity = build_id(program)
    keep_debug(program, tmp_path / "debug" / layout.format(head=identity[:2], tail=identity[2:]))
    server = strip(program, tmp_path / "server")
    options = ["-d", tmp_path / "absent", "-d", os.path.relpath(tmp_path / "debug")]
    assert names(server, inlined_address(program), *options) == CHAIN
    assert names(server, inlined_address(program), "-n", *options) == ["local_spin"]


@pytest.mark.parametrize("flags", [[], [NO_BUILD_ID]], ids=["build id", "checksum"])
def test_debug_file_of_another_build_is_refused_with_a_note(tmp_path, flags):
    program = build("named.c", "-g", *flags)
    server = strip(program, tmp_path / "server", keep_debug(program, tmp_path / "server.dbg"))
    keep_debug(build("named.c", "-g", "-Dlocal_spin=other", *flags), tmp_path / "server.dbg")
    frames, notes = symbolize(server, [inlined_address(program)])
    assert frames == [[(f"server+{symbols(program)['local_spin']:#x}", "", "", 0)]]
    assert "server.dbg: it is from another build of server" in notes


def test_debug_file_with_lines_is_preferred_to_one_with_only_symbols(tmp_path):
    program = build("named.c", "-g")
    tool("objcopy", "--strip-debug", program, placed(tmp_path / "first/server"))
    keep_debug(program, tmp_path / "second/server")
    server, first = strip(program, tmp_path / "server"), ["-d", tmp_path / "first"]
    assert names(server, inlined_address(program), *first) == ["local_spin"]
    assert names(server, inlined_address(program), *first, "-d", tmp_path / "second") == CHAIN


def test_debug_file_may_have_another_base_address(tmp_path):
    same = ["-g", "-shared", "-fPIC", "-Wl,--build-id=0x0123456789abcdef"]
    prelinked = build("named.c", *same, "-Wl,-Ttext-segment=0x30000000")
    keep_debug(build("named.c", *same), tmp_path / "debug/lib.so")
    library = strip(prelinked, tmp_path / "lib.so")
    assert inlined_address(prelinked) > 0x30000000
    assert names(library, inlined_address(prelinked), "-d", tmp_path / "debug") == CHAIN


def with_mini_debug_info(program, packed, path):
    path.with_suffix(".xz").write_bytes(packed)
    tool("objcopy", "--strip-all", "--add-section", f".gnu_debugdata={path.with_suffix('.xz')}",
         program, path)
    return path


def test_mini_debug_info_adds_local_symbols_to_the_exported_ones(tmp_path):
    program = build("named.c", "-g", "-rdynamic")
    mini = keep_debug(program, tmp_path / "mini")
    tool("objcopy", "--strip-all", "--keep-symbol=local_spin", mini)
    server = with_mini_debug_info(program, lzma.compress(mini.read_bytes()), tmp_path / "server")
    assert names(server, inlined_address(program)) == ["local_spin"]
    assert names(server, symbols(program)["outer"]) == ["outer"]


def test_mini_debug_info_that_unpacks_without_end_is_refused(tmp_path):
    program = build("named.c", "-g", "-rdynamic")
    packer = lzma.LZMACompressor(preset=0)
    packed = packer.compress(keep_debug(program, tmp_path / "mini").read_bytes())
    packed += b"".join(packer.compress(bytes(1 << 20)) for _ in range(130)) + packer.flush()
    server = with_mini_debug_info(program, packed, tmp_path / "server")
    frames, notes = symbolize(server, [symbols(program)["outer"], inlined_address(program)])
    assert frames[0][0].name == "outer" and frames[1][0].name.startswith("server+0x")
    assert "damaged or past sampler's limits" in notes


def shared_by_dwz(root, link):
    """Makes /bin/server in `root`, and returns the file that dwz moved its names to."""
    copies = [placed(root / "bin" / name) for name in ("server", "other")]
    for copy in copies:
        shutil.copy(build("named.c", "-g"), copy)
    tool("dwz", "-m", root / "shared.debug", "-M", link, *copies)
    return root / "shared.debug"


@pytest.mark.parametrize("link, place", [
    ("/usr/lib/debug/.dwz/app.debug", "usr/lib/debug/.dwz/app.debug"),
    ("/usr/lib/debug/.dwz/app.debug", "elsewhere/.dwz/app.debug"),
    ("../share/app.debug", "share/app.debug"),
    ("/gone", None)])
def test_file_shared_by_dwz_is_found(tmp_path, link, place):
    shared = shared_by_dwz(tmp_path, link)
    shared.rename(placed(tmp_path / place if place else
                         build_id_path(tmp_path / "usr/lib/debug", shared)))
    assert names("/bin/server", inlined_address(build("named.c", "-g")),
                 "-r", tmp_path, "-d", tmp_path / "elsewhere") == CHAIN


def test_fifo_in_place_of_the_dwz_file_costs_only_inlined_names(tmp_path):
    shared_by_dwz(tmp_path, tmp_path / "fifo").unlink()
    os.mkfifo(tmp_path / "fifo")
    frames, notes = symbolize(tmp_path / "bin/server", [inlined_address(build("named.c", "-g"))])
    assert frames[0][-1].name == "local_spin" and "shared by dwz: it was not found" in notes


def test_fifo_in_place_of_a_debug_file_is_not_opened(tmp_path):
    program = build("named.c", "-g")
    server = strip(program, tmp_path / "server", keep_debug(program, tmp_path / "server.dbg"))
    (tmp_path / "server.dbg").unlink()
    os.mkfifo(tmp_path / "server.dbg")
    assert names(server, inlined_address(program))[0].startswith("server+0x")


def test_split_dwarf_gives_lines_and_its_files_are_not_opened(tmp_path):
    (tmp_path / "main.c").write_text("int main(void)\n{\n\treturn 0;\n}\n")
    tool("cc", "-g", "-gsplit-dwarf", "-c", "main.c", cwd=tmp_path)
    tool("cc", "main.o", "-o", "program", cwd=tmp_path)
    (tmp_path / "main.dwo").unlink()
    os.mkfifo(tmp_path / "main.dwo")
    frames, _ = symbolize(tmp_path / "program", [symbols(tmp_path / "program")["main"]])
    assert frames == [[("main", "", str(tmp_path / "main.c"), 2)]]
