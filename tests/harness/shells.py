"""Real shells, asked what they offer at the end of a command line."""
import os
import pty
import re
import select
import shlex

from harness.lab import PATIENCE_S, need
from harness.packaging import run

# Ctrl-X a puts every completion on the line; Ctrl-X p prints the line and clears it.
BASH_SETUP = r"""
unset HISTFILE
. /usr/share/bash-completion/bash_completion
print_line() { printf '<<<%s>>>' "$READLINE_LINE"; READLINE_LINE=; }
bind '"\C-xa": insert-completions'
bind -x '"\C-xp": print_line'
echo '<<<>>>'
"""
ZSH_SETUP = r"""
fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
autoload -U compinit && compinit -u -D
zle -C insert-all complete-word _generic
zstyle ':completion:insert-all::::' completer _all_matches _complete
zstyle ':completion:insert-all:*' insert true
print-line() { print -rn -- "<<<$BUFFER>>>" >/dev/tty; BUFFER=; }
zle -N print-line
bindkey -e '^Xa' insert-all '^Xp' print-line
echo '<<<>>>'
"""


def environment(prefix, home):
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(home), "TERM": "xterm",
            "XDG_DATA_DIRS": f"{prefix}/share", "LC_ALL": "C.UTF-8"}


class LineEditor:
    """bash or zsh on a terminal."""

    def __init__(self, lab, name, prefix, folder):
        if name == "bash":
            (lab.directory / "bashrc").write_text(BASH_SETUP)
            arguments = ["--rcfile", lab.directory / "bashrc", "-i"]
        else:
            (lab.directory / ".zshrc").write_text(ZSH_SETUP)
            arguments = ["--no-globalrcs", "-i"]
        self._terminal, inner = pty.openpty()
        lab.spawn("setsid", "--ctty", need(name), *arguments, stdin=inner, stdout=inner,
                  stderr=inner, start_new_session=False, cwd=folder,
                  env=environment(prefix, lab.directory))
        os.close(inner)
        self._read_line()

    def _read_line(self):
        screen = b""
        while not (line := re.search(rb"<<<(.*?)>>>", screen, re.DOTALL)):
            assert select.select([self._terminal], [], [], PATIENCE_S)[0], screen
            screen += os.read(self._terminal, 65536)
        return line[1].decode(errors="replace")

    def offers(self, line):
        os.write(self._terminal, line.encode() + b"\x18a\x18p")
        completed = self._read_line()
        words = shlex.split(completed[line.rindex(" "):]) if completed != line else []
        return {word.rstrip("=/,") for word in words}

    def close(self):
        os.close(self._terminal)


class Fish:
    def __init__(self, lab, name, prefix, folder):
        self._program = need(name)
        self._options = {"cwd": folder, "env": environment(prefix, lab.directory),
                         "errors": "replace"}

    def offers(self, line):
        output = run(self._program, "-c", "complete -C $argv[1]", line, **self._options)
        return {row.partition("\t")[0].rstrip("=/") for row in output.splitlines()}

    def close(self):
        pass


SHELLS = {"bash": LineEditor, "zsh": LineEditor, "fish": Fish}
