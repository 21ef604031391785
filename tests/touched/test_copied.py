"""Pages that a write unshares after a fork count once, under the stack that wrote."""
import json
import shutil
import signal

import pytest
from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, PIPES, functions, hear, held, load, memwatch,
                     need, need_perf, need_to_run, ordinary_alone, program, run, tell, trace, wait_until)
from sampling import wait_for_sampling

FORKER = program("touched/forker")
TABLE = 48 * MIB
NOTHING = pytest.approx(0, abs=2 * MIB)


def about(size):
    return pytest.approx(size, rel=0.1)


def copy_findings(report):
    return [finding for finding in report["findings"] if finding["kind"] == "copy-on-write"]


def launch(scene):
    """The report, and the writers' growth of Private_Dirty."""
    need_perf()
    report, done = trace("--touched", "--", FORKER, scene)
    return report, int(done.stdout.split()[-1])


def assert_workers_copied(report, dirtied):
    assert report["totals"]["copied"]["peak"] == about(dirtied)
    assert held(report, "copied", "count_references") == about(dirtied * 3 / 4)
    assert held(report, "copied", "mark") == pytest.approx(dirtied / 4, rel=0.25)
    [finding] = copy_findings(report)
    assert finding["count"] == 3 and finding["bytes"] == about(dirtied)
    assert functions(finding)[0] == "count_references" and "count_references" in finding["text"]
    assert "Python" not in finding["remedy"]


def assert_parent_copied(report, dirtied):
    assert dirtied == about(TABLE / 2)
    assert report["totals"]["copied"]["peak"] == about(dirtied)
    assert held(report, "copied", "update_keys") == about(dirtied)
    [finding] = copy_findings(report)
    assert finding["pid"] == report["processes"][0]["pid"] and "its child" in finding["remedy"]


def test_workers_copy():
    report, dirtied = launch("workers")
    assert_workers_copied(report, dirtied)
    assert report["totals"]["copied"]["estimate"]
    assert held(report, "touched", "count_references") == NOTHING


def test_parent_copies_only_while_its_child_lives():
    report, dirtied = launch("save")
    assert_parent_copied(report, dirtied)
    assert report["totals"]["copied"]["end"] == NOTHING


@pytest.mark.parametrize("scene", ["readers", "exec"])
def test_reads_new_pages_and_writes_after_an_exec_copy_nothing(scene):
    report, _ = launch(scene)
    assert report["totals"]["copied"]["total"] == NOTHING and not copy_findings(report)


def test_writes_after_the_child_has_ended_copy_nothing():
    report, _ = launch("ended")
    assert held(report, "copied", "mark", "total") == about(TABLE / 4)
    assert held(report, "copied", "count_references", "total") == NOTHING


@pytest.mark.parametrize("scene, processes, mode, check", [
    ("workers", 4, "--light", assert_workers_copied), ("save", 2, "--exact", assert_parent_copied)])
def test_forks_from_before_the_attach(spawn, tmp_path, scene, processes, mode, check):
    need_perf()
    target = spawn([FORKER, scene], **PIPES)
    hear(target, "ready")
    output = tmp_path / "report.json"
    watcher = spawn([MEMWATCH, mode, "--tree", "-o", output, "-p", target.pid], **PIPES)
    wait_for_sampling(watcher, processes)
    tell(target, "x")
    dirtied = hear(target, "ready")
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait(PATIENCE) == 0
    check(load(output), dirtied)


@pytest.mark.skipif(not ORDINARY, reason="every other test runs as an ordinary user")
def test_ordinary_user_who_loses_samples(public):
    need_to_run(shutil.copy(program("touched/try_perf"), public), **ordinary_alone())
    done = run(need("prlimit"), "--memlock=65536", public / "memwatch", "--touched", "-f", "json",
               "--", shutil.copy(FORKER, public), "workers", **ordinary_alone())
    assert json.loads(done.stderr)["totals"]["copied"]["peak"] == about(int(done.stdout.split()[-1]))


def test_replay_has_the_same_finding(tmp_path):
    need_perf()
    live, _ = trace("--touched", "--record", tmp_path / "run.mw", "--", FORKER, "workers")
    replayed = json.loads(memwatch("report", "-f", "json", tmp_path / "run.mw").stdout)
    assert copy_findings(live) and copy_findings(replayed) == copy_findings(live)


def python_findings(before_fork, in_child):
    need_perf()
    script = f"""if True:
        import ctypes, gc, os
        gc.disable()
        rows = [[i] for i in range(500_000)]
        {before_fork}
        if not os.fork():
            {in_child}
            os._exit(0)
        os.wait()"""
    return copy_findings(trace("--touched", "--", need("python3"), "-c", script)[0])


def test_reference_counts_are_not_blamed_on_the_collector():
    [finding] = python_findings("", "sum(map(len, rows))")
    assert "reference count" in finding["remedy"] and "freeze" not in finding["remedy"]


def test_freezing_cures_the_collector():
    # Even a stripped interpreter has this name.
    collect = "gc.enable(); ctypes.pythonapi.PyGC_Collect()"
    [finding] = python_findings("", collect)
    assert "gc.freeze()" in finding["remedy"]
    assert not python_findings("gc.freeze()", collect)


def test_without_perf_the_footprint_tells():
    report, done = trace("--", FORKER, "workers")
    [finding] = copy_findings(report)
    assert finding["bytes"] == about(int(done.stdout.split()[-1])) and "--touched" in finding["remedy"]


def test_copying_that_has_stopped_has_levelled_off(spawn, tmp_path):
    output = tmp_path / "report.json"
    watcher = spawn([MEMWATCH, "-o", output, "--", FORKER, "workers"], **PIPES)
    hear(watcher, "ready")
    tell(watcher, "x")
    hear(watcher, "ready")

    def says_so():
        watcher.send_signal(signal.SIGUSR2)
        return output.exists() and "It has levelled off." in output.read_text()
    wait_until(says_so, "the copies to level off")
    tell(watcher, "x")
    assert watcher.wait(PATIENCE) == 0
