"""Memory cgroups for tests, of either version, and what the kernel charges them."""
import contextlib
import itertools
import os
from pathlib import Path

import pytest

from harness import EMULATED, wait_until

LEGACY_ROOT = Path("/sys/fs/cgroup/memory")
LEGACY = LEGACY_ROOT.is_dir()
NUMBERS = itertools.count()


def parent_folder():
    """Version 1 can nest under our own group, so that its limits go on holding."""
    if not LEGACY:
        return LEGACY_ROOT.parent
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = next(line.split(":", 2)[2] for line in lines if "memory" in line.split(":")[1])
    folder = LEGACY_ROOT / own.lstrip("/")
    return folder if folder.is_dir() else LEGACY_ROOT


class Cgroup:
    def __init__(self, folder):
        self.folder = folder
        # Put before a command, this runs it in the group.
        self.enter = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', str(folder / "cgroup.procs")]

    def limit(self, size_bytes):
        """Without swap."""
        name = "memory.limit_in_bytes" if LEGACY else "memory.max"
        (self.folder / name).write_text(str(size_bytes))
        for no_swap in (self.folder / "memory.swap.max", self.folder / "memory.swappiness"):
            if no_swap.exists():
                no_swap.write_text("0")

    def stat(self):
        lines = (self.folder / "memory.stat").read_text().splitlines()
        return {name: int(value) for name, value in map(str.split, lines)}

    def pids(self):
        return [int(pid) for pid in (self.folder / "cgroup.procs").read_text().split()]

    def remove(self):
        """Only what the test started can be in it."""
        for pid in self.pids() if self.folder.exists() else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, 9)
        wait_until(self.is_removed, "the cgroup to empty")

    def is_removed(self):
        with contextlib.suppress(OSError):
            self.folder.rmdir()
        return not self.folder.exists()


@contextlib.contextmanager
def new_cgroup(name=None):
    folder = parent_folder() / (name or f"memwatch-test-{os.getpid()}-{next(NUMBERS)}")
    if EMULATED:
        (folder.parent / "cgroup.subtree_control").write_text("+memory")
    try:
        folder.mkdir()
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    group = Cgroup(folder)
    try:
        if not (folder / "memory.stat").exists():
            pytest.skip("cgroups have no memory controller here")
        yield group
    finally:
        group.remove()
