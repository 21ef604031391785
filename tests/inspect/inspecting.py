"""The shop that these tests inspect, and the ways to look at it."""
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import termios

import pytest

from harness import (MEMWATCH, PATIENCE, PIPES, SOURCE, assert_sites_add_up, facts, memwatch, program,
                     tell)

# The terminal, the browser and the servers are those of the other tests.
sys.path += [str(SOURCE / "tests" / name) for name in ("ui", "export", "servers")]

SECRET = "hunter2"


class Shop:
    def __init__(self, process):
        self.process, self.pid, self.truth = process, process.pid, None

    def do(self, letters):
        tell(self.process, letters + "\n")
        self.truth = facts("".join(iter(self.process.stdout.readline, "ready 1\n")))
        return self


@pytest.fixture
def open_shop(spawn):
    def start(letters, path=None, enter=(), **options):
        if path:
            shutil.copy(program("inspect/shop"), path)
        return Shop(spawn([*enter, path or program("inspect/shop")], **PIPES, **options)).do(letters)

    return start


class TwoLooks:
    """An inspection that has looked once and waits. Its stderr is a terminal, which says so."""

    def __init__(self, spawn, *args):
        self.terminal, stderr = os.openpty()
        self.process = spawn([MEMWATCH, "inspect", "--duration", "1h", *args], stderr=stderr,
                             stdout=subprocess.PIPE, stdin=subprocess.DEVNULL, encoding="utf-8",
                             env={**os.environ, "TERM": "xterm"}, start_new_session=True,
                             preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0))
        os.close(stderr)
        self.shown = b""
        while b"waiting to look again" not in self.shown:
            assert select.select([self.terminal], [], [], PATIENCE)[0]
            self.shown += os.read(self.terminal, 4096)

    def end(self, number=signal.SIGINT, status=0):
        self.process.send_signal(number)
        text = self.process.communicate(timeout=PATIENCE)[0]
        os.close(self.terminal)
        assert self.process.returncode == status
        return text


def output(*args, status=0, **options):
    done = memwatch(*args, **options)
    assert done.returncode == status, done.stderr
    return done.stdout


def checked(text):
    """A JSON report, whose rows must add up."""
    report = json.loads(text)
    assert_sites_add_up(report)
    contents = report["heap_contents"]
    if "in_use" in contents:
        assert sum(row["bytes"] for row in contents["types"]) == contents["in_use"]
        assert sum(row["lost"] for row in contents["types"]) == contents["lost"]
        assert sum(row["bytes"] for row in contents["owners"]) + contents["lost"] == contents["in_use"]
        assert sum(row.get("in_use", 0) for row in contents["by_process"]) == contents["in_use"]
        assert report["totals"]["heap"]["end"] == contents["in_use"]
    return report


def inspect(*args, **options):
    return checked(output("inspect", "-f", "json", *args, **options))


def row(report, rows, name):
    [found] = [item for item in report["heap_contents"][rows] if item["name"] == name]
    return found


def nearly_all(lost):
    """A stale word may still point to one of the blocks. It never makes more of them lost."""
    return pytest.approx(lost * 0.995, abs=lost * 0.005 + 0.01)


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


def words(text):
    return " ".join(text.split())


def assert_fits(text):
    lines = text.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80, text
