"""Inspects a workload that says what it did, and then `ready`."""
import json
import subprocess
from contextlib import contextmanager

from harness import facts, memwatch


@contextmanager
def ready(*argv, **options):
    """Yields the pid and the facts."""
    with subprocess.Popen([str(arg) for arg in argv], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          encoding="utf-8", **options) as process:
        try:
            said = {}
            while "ready" not in said:
                line = process.stdout.readline()
                assert line, "the workload ended early"
                said.update(facts(line))
            yield process.pid, said
        finally:
            process.kill()


class Inspection:
    def __init__(self, pid, said, *options):
        done = memwatch("inspect", "-f", "json", *options, pid)
        assert done.returncode == 0, done.stderr
        self.said, self.text, self.report = said, done.stdout, json.loads(done.stdout)
        self.heap = self.report["heap_contents"]
        self.types = {row["name"]: row for row in self.heap["types"]}
        self.owners = {row["name"]: row for row in self.heap["owners"]}
        for figure, whole, lost in (("bytes", "in_use", "lost"), ("count", "count", "lost_count")):
            assert sum(row[figure] for row in self.heap["types"]) == self.heap[whole]
            assert sum(row[figure] for row in self.heap["owners"]) + self.heap[lost] == self.heap[whole]


def inspect(*argv, **options):
    with ready(*argv, **options) as (pid, said):
        return Inspection(pid, said)
