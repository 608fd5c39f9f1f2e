"""A terminal of a test's own: tmux with a private socket, running a shell."""
import os
import shlex
import subprocess

from harness.lab import need, wait_for


class Terminal:
    def __init__(self, lab, columns=100, rows=30):
        self._lab = lab
        # The socket's path is relative, because a test's directory can be too long for one.
        self._tmux = [need("tmux"), "-u", "-S", "tmux.socket", "-f", "/dev/null"]
        self._environment = {**os.environ, "PS1": "prompt> ", "LC_ALL": "C.UTF-8",
                             "HISTFILE": "/dev/null"}
        self._environment.pop("TMUX", None)
        # In the foreground, so that the lab ends it.
        lab.spawn(*self._tmux, "-D", env=self._environment)
        wait_for(lambda: self._run("-N", "list-sessions", check=False).returncode == 0, "tmux")
        self._run("new-session", "-d", "-x", columns, "-y", rows, "bash", "--norc", "--noprofile")
        self.wait_for_prompt()

    def _run(self, *words, check=True):
        return subprocess.run([*self._tmux, *map(str, words)], cwd=self._lab.directory, check=check,
                              env=self._environment, capture_output=True, text=True)

    def type(self, line):
        self._run("send-keys", "-l", line)
        self.press("Enter")

    def start(self, *command):
        self.type(shlex.join(map(str, command)))

    def press(self, *keys):
        self._run("send-keys", *keys)

    def resize(self, columns, rows):
        self._run("resize-window", "-x", columns, "-y", rows)

    def query(self, variable):
        return self._run("display-message", "-p", f"#{{{variable}}}").stdout.strip()

    @property
    def lines(self):
        return self._run("capture-pane", "-p").stdout.splitlines()

    def wait_until(self, condition):
        """Returns the lines of the screen that met the condition."""
        return wait_for(lambda: (lines := self.lines) and condition(lines) and lines,
                        lambda: "the screen:\n" + "\n".join(self.lines))

    def wait_for_text(self, *texts):
        return self.wait_until(lambda lines: all(text in "\n".join(lines) for text in texts))

    def wait_for_prompt(self):
        return self.wait_until(lambda lines: "\n".join(lines).rstrip().endswith("prompt>"))
