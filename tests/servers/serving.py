"""Runs a real server in a cgroup of its own, on loopback, and watches it as a user would."""
import contextlib
import os
import signal
import socket
import subprocess

import pytest

from cgroups import LEGACY, new_cgroup
from harness import MIB, ORDINARY, PATIENCE, PIPES, load, proc_status, run, wait_until

USERS = pytest.mark.parametrize("user", [{}, ORDINARY], ids=["as-we-are", "ordinary"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def connect(port):
    """None until the server listens."""
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)


def page_table_kib(pid):
    try:
        return int(proc_status(pid)["VmPTE"].split()[0])
    except (FileNotFoundError, ProcessLookupError, KeyError):  # It has just ended.
        return 0


class Server:
    def __init__(self, process, group):
        self.process, self.pid, self.group = process, process.pid, group

    def charged(self):
        """What the kernel charges the group and cannot drop. Version 1 leaves out page tables."""
        stat = self.group.stat()
        if not LEGACY:
            return stat["anon"] + stat["shmem"] + stat["pagetables"]
        tables = sum(page_table_kib(pid) for pid in self.group.pids())
        return stat["rss"] + stat["shmem"] + 1024 * tables

    def await_processes(self, count):
        wait_until(lambda: self.process.poll() is not None or len(self.group.pids()) == count,
                   f"the server to have {count} processes")
        assert self.process.poll() is None


@contextlib.contextmanager
def serve(argv, folder, user):
    """The server is moved into its group before it executes, whoever it runs as."""
    with new_cgroup() as group, subprocess.Popen(
            ["sh", "-c", 'read -r _ && exec "$@"', "sh", *map(str, argv)], cwd=folder,
            stdin=subprocess.PIPE, **user) as process:
        try:
            (group.folder / "cgroup.procs").write_text(str(process.pid))
            process.stdin.write(b"\n")
            process.stdin.flush()
            yield Server(process, group)
        finally:
            process.kill()


class Watch:
    """memwatch from `public`, from the moment that it has attached."""

    def __init__(self, spawn, public, user, *target):
        self.public, self.user = public, user
        self.path = public / f"report-{free_port()}.json"
        self.recording = self.path.with_suffix(".mw")
        self.process = spawn([public / "memwatch", "-o", self.path, "--record", self.recording,
                              *target], **PIPES, **user)
        wait_until(lambda: self.recording.exists() or self.process.poll() is not None, "memwatch")
        self.process.send_signal(signal.SIGUSR2)
        wait_until(lambda: self.path.exists() or self.process.poll() is not None, "the attach")
        assert self.process.poll() is None, self.process.stderr.read()

    def end(self):
        """The JSON report, and the summary's words."""
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(PATIENCE) == 0, self.process.stderr.read()
        text = run(self.public / "memwatch", "report", self.recording, check=True).stdout
        print(text)
        return load(self.path), " ".join(text.split())


def as_charged(charged_bytes):
    return pytest.approx(charged_bytes, rel=0.03, abs=4 * MIB)


def growth(report):
    return report["totals"]["footprint"]["end"] - report["totals"]["footprint"]["start"]


def kinds_found(report):
    return [finding["kind"] for finding in report["findings"]]


def unique_name(prefix):
    return f"{prefix}-{os.urandom(4).hex()}"
