"""Which name, file and line an address gets."""
import platform
import re
import struct

import pytest

from harness.lab import build, need
from harness.symbols import names, source_line, strip, symbolize, symbols, tool

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 compiler")


def check_inlined_chain(program):
    frames, notes = symbolize(program, [symbols(program)["mark_inlined"]])
    assert [(frame.name, frame.mangled, frame.line) for frame in frames[0]] == [
        ("innermost", "", source_line("named.c", "MARK(inlined)")),
        ("middle", "", source_line("named.c", "middle calls")),
        ("local_spin", "", source_line("named.c", "local_spin calls"))]
    assert all(re.fullmatch("/.*/named.c", frame.file) for frame in frames[0])
    assert not notes


@pytest.mark.parametrize("flags", [
    "-g", "-g -gdwarf-2", "-g -gdwarf-4", "-g -gdwarf64", "-g1", "-g -gz=zlib", "-g -gz=zlib-gnu",
    "-g -no-pie", "-g -static", "-g -flto", "-g -ffunction-sections -Wl,--gc-sections"])
def test_inlined_frames_have_names_files_and_lines(flags):
    check_inlined_chain(build("named.c", *flags.split()))


@pytest.mark.parametrize("flags", ["-g", "-g -gdwarf-4"])
def test_debug_data_may_be_compressed_with_zstd(tmp_path, flags):
    tool("objcopy", "--compress-debug-sections=zstd", build("named.c", *flags.split()),
         tmp_path / "program")
    assert "ZSTD" in tool("readelf", "-t", tmp_path / "program")
    check_inlined_chain(tmp_path / "program")


def test_debug_data_without_address_index_is_used(tmp_path):
    tool("objcopy", "-R", ".debug_aranges", build("named.c", "-g"), tmp_path / "program")
    check_inlined_chain(tmp_path / "program")


@pytest.mark.parametrize("kind", ["garbage", "wrong unit"])
def test_wrong_address_index_costs_nothing(tmp_path, kind):
    everything = struct.pack("<IHIBB4xQQ16x", 44, 2, 1 << 30, 8, 0, 1 << 12, 1 << 40)
    (tmp_path / "index").write_bytes(b"\xfe" * 99 if kind == "garbage" else everything)
    tool("objcopy", "--update-section", f".debug_aranges={tmp_path / 'index'}",
         build("named.c", "-g"), tmp_path / "program")
    check_inlined_chain(tmp_path / "program")


def test_no_lines_reads_symbol_tables_only():
    program = build("named.c", "-g")
    frames, _ = symbolize(program, [symbols(program)["mark_inlined"]], "-n")
    assert frames == [[("local_spin", "", "", 0)]]


def test_debug_data_names_code_that_has_no_symbol(tmp_path):
    program = build("named.c", "-g")
    tool("objcopy", "--strip-symbol=local_spin", program, tmp_path / "program")
    assert names(tmp_path / "program", symbols(program)["mark_inlined"])[-1] == "local_spin"


@pytest.mark.parametrize("flags", [[], ["-g"]])
def test_public_alias_is_shown(flags):
    program = build("named.c", *flags)
    assert names(program, symbols(program)["mark_alias"]) == ["public_name"]


def test_libc_functions_have_their_documented_names():
    libc = tool("cc", "-print-file-name=libc.so.6").strip()
    wanted = {"malloc", "calloc", "free", "read", "lseek", "fopen", "raise", "nanosleep", "poll"}
    rows = re.findall(r"^(\w+) [TW] (\w+)@@", tool("nm", "-D", libc), re.M)
    addresses = {name: int(address, 16) for address, name in rows if name in wanted}
    assert set(addresses) == wanted
    frames, _ = symbolize(libc, addresses.values(), "-n")
    assert [each[-1].name for each in frames] == list(addresses)


def test_parts_and_copies_of_a_function_bear_its_name():
    program = build("named.c")
    table = symbols(program)
    copy = next(name for name in table if name.startswith("cloned."))
    assert names(program, table[copy]) == ["cloned"]
    assert names(program, table.get("has_cold_part.cold", table["has_cold_part"])) == [
        "has_cold_part"]


def test_function_that_was_split_and_rejoined_is_one_frame(tmp_path):
    (tmp_path / "split.c").write_text("""int slow(int); int threaded;
        int split(int value)
        {
            if (__builtin_expect(!threaded, 1))
                return value;
            return slow(slow(slow(slow(slow(value) + 1) + 2) + 3) + 4) + 5;
        }
        int (*taken)(int) = split;
        int twin(int) __attribute__((weak, alias("split")));""")
    tool("cc", "-O2", "-g", "-shared", "-fPIC", "-fno-semantic-interposition", "split.c",
         "-o", "split.so", cwd=tmp_path)
    calls = re.findall(r"(\w+):.*<slow@plt>$", tool("objdump", "-d", tmp_path / "split.so"), re.M)
    frames, _ = symbolize(tmp_path / "split.so", [int(call, 16) for call in calls])
    assert [[(frame.name, frame.line) for frame in each] for each in frames] == [[("split", 6)]] * 5


def test_assembly_without_sizes_is_named_up_to_the_next_symbol():
    program = build("named.c")
    table = symbols(program)
    last_byte_of = {"unsized": table["untyped"] - 1, "untyped": table["sized"] - 1,
                    "sized": table["label_in_sized"]}
    for name, address in last_byte_of.items():
        assert names(program, address) == [name]
    padding = table["unsized_with_cfi"] - 1
    assert names(program, padding) == [f"named+{padding:#x}"]


def test_stripped_code_is_grouped_by_function_and_never_takes_a_neighbours_name(tmp_path):
    program = build("named.c", "-rdynamic")
    table = symbols(program)
    stripped = strip(program, tmp_path / "libfoo.so")
    expected = {
        table["mark_exported"]: "outer",
        table["local_spin"]: f"libfoo.so+{table['local_spin']:#x}",
        table["mark_inlined"] + 1: f"libfoo.so+{table['local_spin']:#x}",
        table["unsized_with_cfi"] + 4: "unsized_with_cfi",
        table["after_unsized"] + 4: f"libfoo.so+{table['after_unsized']:#x}",
        table["untyped"] + 4: f"libfoo.so+{table['untyped'] + 4:#x}",  # It has no CFI.
    }
    frames, _ = symbolize(stripped, expected)
    assert [each[-1].name for each in frames] == list(expected.values())


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_exported_functions_are_named_without_section_headers(tmp_path, style):
    program = build("named.c", "-rdynamic", f"-Wl,--hash-style={style}")
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)
    (tmp_path / "image").write_bytes(image)
    table = symbols(program)
    wanted = ["outer", "main", "sized", "complain", "has_cold_part", "public_name", "_start"]
    frames, notes = symbolize(tmp_path / "image", [table[name] for name in wanted])
    assert [each[-1].name for each in frames] == wanted and not notes


@pytest.mark.parametrize("flags", [
    "", "-no-pie", "-Wl,-z,now", pytest.param("-fcf-protection -Wl,-z,ibtplt", marks=x86_only)])
def test_plt_entries_are_named_as_objdump_names_them(flags):
    check_plt(build("named.c", *flags.split()))


@x86_only
def test_32_bit_files_have_names_inlined_frames_and_plt_entries(tmp_path):
    (tmp_path / "puts.c").write_text("void puts(void) {}")
    (tmp_path / "main.c").write_text("void puts(void); static void g(void) { puts(); }\n"
                                     "void _start(void) { for (;;) g(); }")
    command = ["cc", "-m32", "-O2", "-g", "-gz", "-nostdlib", "-fno-builtin"]
    tool(*command, "-shared", "puts.c", "-o", "puts.so", cwd=tmp_path)
    for kind in (["-pie", "-fPIE"], ["-no-pie", "-fno-PIE"]):
        tool(*command, *kind, "main.c", "./puts.so", "-o", "program", cwd=tmp_path)
        check_plt(tmp_path / "program")
        call = re.search(r"(\w+):.*call.*<puts@plt>", tool("objdump", "-d", tmp_path / "program"))
        assert names(tmp_path / "program", int(call[1], 16)) == ["g", "_start"]


def check_plt(program):
    entries = re.findall(r"^(\w+) <(\w+@plt)>:", tool("objdump", "-d", program), re.M)
    assert "puts@plt" in [name for _, name in entries]
    frames, _ = symbolize(program, [int(address, 16) + 4 for address, _ in entries])
    assert [each[0].name for each in frames] == [name for _, name in entries]


@pytest.mark.fetched
def test_aarch64_plt_entries_are_named(tmp_path):
    (tmp_path / "lib.c").write_text("void a(void), b(void); void f(void) { a(); b(); }")
    need("ld.lld")
    tool("clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld", "-nostdlib", "-shared", "-fPIC",
         "lib.c", "-o", "lib.so", cwd=tmp_path)
    plt = int(re.search(r" \.plt +\w+ +(\w+)", tool("readelf", "-SW", tmp_path / "lib.so"))[1], 16)
    frames, _ = symbolize(tmp_path / "lib.so", [plt + 32, plt + 47, plt + 48])
    assert [each[0].name for each in frames] == ["a@plt", "a@plt", "b@plt"]


@x86_only
def test_vdso_function_that_only_jumps_names_its_body(tmp_path):
    (tmp_path / "vdso.s").write_text("""
        body: .cfi_startproc; nop; nop; ret; .cfi_endproc
        helper: .cfi_startproc; nop; nop; ret; .cfi_endproc
        .globl __vdso_time; .weak time; .type __vdso_time, @function; .type time, @function
        time: __vdso_time: jmp body; .size time, . - time; .size __vdso_time, . - time
    """)
    tool("cc", "-shared", "-nostdlib", "vdso.s", "-o", "full", cwd=tmp_path)
    table = symbols(tmp_path / "full")
    strip(tmp_path / "full", tmp_path / "[vdso]")
    frames, _ = symbolize("[vdso]", [table[name] + 1 for name in ("time", "body", "helper")],
                          "-r", tmp_path)
    assert [each[0].name for each in frames] == ["__vdso_time", "__vdso_time",
                                                 f"[vdso]+{table['helper']:#x}"]


def cxx_program():
    return build("named_cxx.cc", "-g", "-fno-partial-inlining", compiler="g++")


def test_cxx_names_are_qualified_and_have_no_parameters():
    table = symbols(cxx_program())
    (anonymous, in_lambda, tagged), _ = symbolize(
        cxx_program(), [table["mark_anonymous"], table["mark_lambda"], table["mark_tagged"]])
    assert [(frame.name, frame.mangled) for frame in anonymous] == [
        ("shop::(anonymous namespace)::Scale::weigh", ""),
        ("shop::Basket<int>::add", "_ZN4shop6BasketIiE3addEiPKc"),
        ("shop::Basket<int>::total", "_ZNK4shop6BasketIiE5totalEid")]
    assert [frame.name for frame in in_lambda] == ["shop::label::{lambda}::operator()",
                                                   "shop::label"]
    assert tagged[0][:2] == ("shop::label", "_ZN4shop5labelB2v2Ei")


def test_lines_and_inlining_agree_with_binutils_on_every_instruction():
    program = cxx_program()
    listing = tool("objdump", "-d", "--no-show-raw-insn", "-j", ".text", program)
    addresses = [int(text, 16) for text in re.findall(r"^ +(\w+):\t(?!.*nop|xchg)", listing, re.M)]
    output = tool("addr2line", "-a", "-i", "-e", program, *map(hex, addresses))
    expected = [[int(line or 0) for line in re.findall(r"^.*?:(\d*)", block, re.M)]
                for block in re.split(r"^0x\w+\n", output, flags=re.M)[1:]]
    frames, _ = symbolize(program, addresses)
    assert max(map(len, expected)) > 8
    assert [[frame.line for frame in each] for each in frames] == expected


def test_go_names_keep_what_would_be_a_suffix_in_c(tmp_path):
    (tmp_path / "info").write_text("x")
    tool("objcopy", "--add-section", f".go.buildinfo={tmp_path / 'info'}",
         "--redefine-sym", "outer=main.cold", build("named.c"), tmp_path / "program")
    assert names(tmp_path / "program", symbols(build("named.c"))["outer"]) == ["main.cold"]
