"""What the tests of named allocators share."""
import contextlib
import json
import signal
import subprocess

from harness import (MEMWATCH, PATIENCE, assert_sites_add_up, facts, program, sites, wait_until,
                     warning_kinds)

POOL = ("--alloc", "pool_get@size=arg1", "--free", "pool_put@ptr=arg1")
FAULTS = {"unknown-free", "double-free", "already-live", "failed-allocation"}
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}


def custom(name):
    return program("custom/" + name)


def count_of(report, function=None):
    return sum(site["count"] for site in sites(report, "custom", function))


def assert_exact(report, output, moments=("peak", "end", "total")):
    """The figures are those that the program printed, and it is accused of nothing."""
    own = facts(output)
    assert {at: report["totals"]["custom"][at] for at in moments} == {at: own[at] for at in moments}
    assert count_of(report) == own["count"]
    assert not warning_kinds(report) & FAULTS, report["warnings"]


def said(report, kind):
    return "\n".join(warning["text"] for warning in report["warnings"] if warning["kind"] == kind)


def probes(report):
    """For each function, its count of calls and how often each named value was what."""
    return {probe["function"]: (probe["count"], {value["name"]: dict(value["bins"])
                                                 for value in probe["values"]})
            for probe in report.get("probes", [])}


def tell(process, line, answer):
    print(line, file=process.stdin, flush=True)
    assert process.stdout.readline() == answer + "\n"


@contextlib.contextmanager
def attached(spawn, folder, pid, *options, killed=False):
    """Enters once the hooks are in place; the report is in the dictionary after it has left."""
    path, log = folder / "attached.json", folder / "attached.tsv"
    log.unlink(missing_ok=True)
    watcher = spawn([MEMWATCH, "-p", pid, "--no-top", "-o", path, "--log", log, *options])
    wait_until(lambda: log.exists() and "\tmatched\t" in log.read_text(), "the hooks")
    report = {}
    yield report
    if killed:
        watcher.kill()
        watcher.wait()
        return
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait(PATIENCE) == 0
    report.update(json.loads(path.read_text()))
    assert_sites_add_up(report)
