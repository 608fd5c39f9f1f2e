"""Writes the "newc" archives that the kernel unpacks, one after another, as its first root."""
import os
import stat
from pathlib import Path


class Archive:
    def __init__(self, file):
        self._file = file
        self._folders = {Path("/")}

    def _entry(self, name, mode, data=b"", time=0):
        name = os.fsencode(name) + b"\0"
        fields = [0, mode, 0, 0, 1, int(time), len(data), 0, 0, 0, 0, len(name), 0]
        for part in (b"070701" + b"".join(b"%08x" % field for field in fields) + name, data):
            self._file.write(part + bytes(-len(part) % 4))

    def add_folder(self, path, mode=0o755):
        if path not in self._folders:
            self.add_folder(path.parent)
            self._folders.add(path)
            self._entry(path, stat.S_IFDIR | (0o1777 if path == Path("/tmp") else mode))

    def add_data(self, path, data, mode=stat.S_IFREG | 0o644, time=0):
        self.add_folder(path.parent)
        self._entry(path, mode, data, time)

    def add_tree(self, source, path, wanted=lambda path: True):
        """Copies a file, link or folder of this machine."""
        if not wanted(path):
            return
        status = source.lstat()
        if stat.S_ISLNK(status.st_mode):
            self.add_data(path, os.fsencode(source.readlink()), status.st_mode)
        elif stat.S_ISREG(status.st_mode):
            self.add_data(path, source.read_bytes(), status.st_mode, status.st_mtime)
        elif stat.S_ISDIR(status.st_mode):
            self.add_folder(path)
            for child in sorted(source.iterdir()):
                self.add_tree(child, path / child.name, wanted)

    def finish(self):
        self._entry("TRAILER!!!", 0)
