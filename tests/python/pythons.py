"""The checks that hold for every interpreter."""
import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from harness import (MEMWATCH, PATIENCE, PIPES, facts, hear, load, proc_status, run, sites, tell,
                     trace, wait_until, warning_kinds)

PROGRAMS = Path(__file__).resolve().parent / "programs"
DEBIAN = "/usr/bin/python3"
ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
HELD_BYTES = 1 << 18  # By each call of the oracle.
HOLDERS = {"mapped": "hold_mapping", "heap": "hold_block"}
ONLY_HOLDERS = ("--filter", "hold_")
NOTABLE_BYTES = 100_000


def script_frames(site):
    return tuple((frame["function"], frame["file"], frame["line"]) for frame in site["stack"]
                 if frame.get("language") == "python")


def line_of(program, text):
    (number,) = (number for number, line in
                 enumerate((PROGRAMS / program).read_text("utf-8").splitlines(), 1) if text in line)
    return number


def assert_agrees(report, output, metric, depth=None):
    """The stacks that end in the oracle are those that it printed, each with its bytes."""
    said = [json.loads(line) for line in output.splitlines()]
    expected = Counter(tuple(map(tuple, stack[:depth])) for kind, stack in said if kind == metric)
    found = Counter()
    for site in sites(report, metric, HOLDERS[metric]):
        if script_frames(site)[0][0] == HOLDERS[metric] and site["total"] >= HELD_BYTES // 2:
            found[script_frames(site)] += site["total"]
    assert expected and set(found) == set(expected), (set(found) - set(expected),
                                                      set(expected) - set(found))
    for stack, count in expected.items():
        assert found[stack] >= count * HELD_BYTES, stack
        # The line that maps may also happen to grow the interpreter's own heap.
        assert metric == "mapped" or found[stack] < (count + 1) * HELD_BYTES, stack


def play(python, scenes, *options, flags=(), depth=None, **environment):
    """Traces the scenes, and compares every metric that was measured with the oracle."""
    report, done = trace(*ONLY_HOLDERS, *options, "--", python, *flags, PROGRAMS / "scenes.py",
                         *scenes, env={**ENVIRONMENT, **environment})
    assert warning_kinds(report) <= {"still-running"}  # The tracker of multiprocessing.
    for metric in HOLDERS.keys() & report["totals"].keys():
        assert_agrees(report, done.stdout, metric, depth)
    return report


def held_by_line(report, program="objects.py"):
    lines = Counter()
    for site in sites(report, "heap"):
        for _, file, line in script_frames(site)[:1]:
            if file == str(PROGRAMS / program):
                lines[line] += site["end"]
    return lines


def assert_agrees_with_tracemalloc(report, python, share=0.05, **environment):
    done = run(python, PROGRAMS / "objects.py", "tracemalloc", env={**ENVIRONMENT, **environment})
    expected = {int(line): size for line, size in facts(done.stdout).items() if size > NOTABLE_BYTES}
    found = {line: size for line, size in held_by_line(report).items()
             if line in expected or size > 2 * NOTABLE_BYTES}
    assert len(expected) >= 6, done.stderr
    assert found == pytest.approx(expected, rel=share)


def trace_objects(python, *options, **environment):
    report, _ = trace("--objects", "--filter", "fill", *options, "--", python,
                      PROGRAMS / "objects.py", env={**ENVIRONMENT, **environment})
    assert report["warnings"] == []
    return report


class Server:
    """programs/server.py, and what its oracle has printed."""

    def __init__(self, spawn, python, *flags):
        self.spawn, self.said = spawn, ""
        self.process = spawn([python, *flags, PROGRAMS / "server.py"], env=ENVIRONMENT, **PIPES)
        hear(self.process, "done")

    def do(self, word):
        tell(self.process, word + "\n")
        while (line := self.process.stdout.readline()).startswith("["):
            self.said += line
        return facts(line)["done"]

    def attach(self, *options):
        """Returns once the server has run under memwatch, which has then set its hooks."""
        watcher = self.spawn([MEMWATCH, "--exact", *options, "-p", self.process.pid], **PIPES)
        wait_until(lambda: int(proc_status(self.process.pid)["TracerPid"]), "the attach")
        wait_until(self.stops_at_syscalls, "a stop")
        return watcher

    def stops_at_syscalls(self):
        def switches():
            return int(proc_status(self.process.pid)["voluntary_ctxt_switches"])

        before = switches()
        self.do("pause")
        return switches() - before >= 20


def detach(watcher, path=None):
    watcher.send_signal(signal.SIGINT)
    output, errors = watcher.communicate(timeout=PATIENCE)
    assert watcher.returncode == 0, errors
    return load(path) if path else output + errors


def assert_attach_is_whole_and_undone(spawn, python, path):
    server = Server(spawn, python)
    untouched = server.do("tables")
    server.do("fill")
    watcher = server.attach("--objects", "--no-touched", "-o", path)
    assert server.do("tables") != untouched
    for word in ("drop", "fill", "hold"):
        server.do(word)
    report = detach(watcher, path)
    assert server.do("tables") == untouched
    assert report["warnings"] == []
    assert_agrees_with_tracemalloc(report, python)
    for metric in HOLDERS:
        assert_agrees(report, server.said, metric)
