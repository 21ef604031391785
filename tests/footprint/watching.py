"""What the tests of the footprint share."""
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from cgroups import LEGACY
from harness import MIB, PATIENCE, PIPES, hear, program, sites, tell, wait_until

sys.path.append(str(Path(__file__).resolve().parent.parent / "attach"))
from attaching import Watch, listens  # noqa: E402

NEEDS = program("footprint/needs")
MALLOC, STACKS, COPIED = "[malloc]", "[thread stacks]", "[copied after fork]"
OTHER, FILES, TABLES = "[other anonymous]", "[memory files]", "[page tables]"


def promised(size_bytes):
    return pytest.approx(size_bytes, rel=0.03, abs=4 * MIB)


def kinds(report, at="end"):
    """Huge pages go to what they are part of, so that the machine's setting does not matter."""
    found = Counter()
    for site in sites(report, "footprint"):
        label = site["stack"][0]["function"]
        if label == "[huge pages]":
            label = f"[{site['detail']}]" if site.get("detail") else OTHER
        found[label] += site[at]
    return found


def assert_kinds(report, expected_mib, at="end"):
    found = kinds(report, at)
    for kind in {*found, *expected_mib}:
        assert found[kind] == promised(expected_mib.get(kind, 0) * MIB), (kind, found)


def assert_as_charged(report, group):
    """Version 1 does not say what page tables take. Nor is hugetlb part of either's charge."""
    stat, found = group.stat(), kinds(report)
    seen = report["totals"]["footprint"]["end"] - found["[hugetlb]"]
    if LEGACY:
        assert seen - found[TABLES] == promised(stat["rss"] + stat["shmem"] + stat.get("swap", 0)), (found, stat)
    else:
        swap = int((group.folder / "memory.swap.current").read_text())
        assert seen == promised(stat["anon"] + stat["shmem"] + stat["pagetables"] + swap), (found, stat)


def findings(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


class Watched(Watch):
    """Runs `needs` up to its first `wait`, which is where an attach is made.

    attach is the options for -p, or None for a launch. The folder is the `public` one.
    """

    def __init__(self, spawn, folder, steps, attach=None, group=None, user={}):
        self.path = folder / "report.json"
        memwatch = [folder / "memwatch", "-o", self.path]
        command = [shutil.copy(NEEDS, folder), "wait", *steps.split()]
        self.target = spawn(command if attach is not None else [*memwatch, "--", *command],
                            cwd=folder, **PIPES, **user)
        self.pid = hear(self.target, "pid")
        if group:
            (group.folder / "cgroup.procs").write_text(str(self.pid))
        self.go_on()
        self.process = self.target
        if attach is not None:
            self.process = spawn([*memwatch, *attach, "-p", self.pid], **PIPES, **user)
            wait_until(lambda: listens(self.process), "memwatch to start")
        self.first = self.snapshot()

    def go_on(self):
        """To the next `wait`."""
        tell(self.target, "g")
        hear(self.target, "pid")

    def await_processes(self, count):
        """In light mode a child is found by polling."""
        wait_until(lambda: len(self.snapshot()["processes"]) == count, "the children to be found")


@pytest.fixture
def watched(spawn, public):
    """Makes a Watched, whose last report is written before the folder goes."""
    made = []

    def start(*args, **options):
        made.append(Watched(spawn, public, *args, **options))
        return made[-1]

    yield start
    for watch in made:
        watch.target.stdin.close()
        watch.process.wait(PATIENCE)
