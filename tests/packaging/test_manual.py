import re

import pytest

from harness.lab import need
from harness.packaging import (VERSION, commands_in_help, formats_accepted, help_of,
                               options_in_help, run)


@pytest.fixture(scope="module")
def page(prefix):
    return prefix / "share/man/man1/sampler.1"


@pytest.fixture(scope="module")
def text(page):
    """As it is shown, without emphasis, and too wide to wrap."""
    return re.sub(".\b", "", run(need("mandoc"), "-Tascii", "-Owidth=1000", page))


def section(text, title):
    return re.search(rf"^{title}\n(.*?)^\S", text, re.MULTILINE | re.DOTALL)[1]


def test_markup_is_clean(page):
    assert run(need("mandoc"), "-Tlint", "-Wwarning", page) == ""


def test_version_is_the_programs(text, prefix):
    assert run(prefix / "bin/sampler", "--version") == f"sampler {VERSION}\n"
    assert text.splitlines()[-1].startswith(f"sampler {VERSION} ")


def test_commands_are_those_of_help(text):
    parts = re.split(r"^   (\w+)\n", section(text, "COMMANDS"), flags=re.MULTILINE)
    assert parts[1::2] == commands_in_help()
    for command, part in zip(parts[1::2], parts[2::2]):
        listed = re.search(r"Options: (.*)\.", part)[1].split(", ")
        assert listed == [row[1] for row in options_in_help(command)]
        usage = help_of(command).splitlines()[0].removeprefix("Usage: ")
        assert usage.split() in (line.split() for line in section(text, "SYNOPSIS").splitlines())
        examples = help_of(command).partition("Examples:\n")[2].partition("\n\n")[0]
        for piece in re.split(r"\s{2,}", examples.strip()):
            assert piece in part


def test_options_are_those_of_help(text):
    entries = {" ".join(re.sub(r"\n +For [a-z, ]+\.$", "", entry).split())
               for entry in section(text, "OPTIONS").strip().split("\n\n")}
    assert entries == {
        " ".join(f"{letter and letter + ','} {name} {value} {help[0].upper()}{help[1:]}.".split())
        for command in commands_in_help() for letter, name, value, help in options_in_help(command)}


def test_prose_names_only_options_that_exist(text):
    known = {row[1] for command in commands_in_help() for row in options_in_help(command)}
    prose = text.replace(section(text, "COMMANDS"), "")
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", prose)) == known


def test_formats_are_those_accepted(text):
    listed = re.findall(r"^ +(\w+) +\.", section(text, "FORMATS"), re.MULTILINE)
    assert listed == formats_accepted()
    assert ", ".join(listed) in help_of("record")
