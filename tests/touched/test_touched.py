"""Resident growth goes to the stack that first touched the pages."""
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, RSS_LAG, assert_sites_add_up, held, near,
                     ordinary_alone, need, need_perf, need_to_run, proc_status, program, run, trace, wait_until,
                     warning_kinds)
from sampling import perf_events, wait_for_sampling

GROWER = program("touched/grower")
AREA = 32 * MIB
ONE_AREA = pytest.approx(AREA, rel=0.1)
NOTHING = pytest.approx(0, abs=AREA / 10)


def launch(*steps, command=(GROWER,)):
    need_perf()
    return trace("--touched", "--", *command, *steps)[0]


def touched(report, function=None, at="end"):
    return held(report, "touched", function, at)


@pytest.fixture
def attach(spawn, tmp_path):
    """Attaches between two lists of steps; gives the report and the growth of VmRSS."""
    def watch(before, after, *options, wrapper=(), threads=1):
        need_perf()
        target = spawn([GROWER, *before, "wait", *after, "wait"], stdin=subprocess.PIPE,
                       stdout=subprocess.PIPE, bufsize=0)
        assert target.stdout.readline() == b"ready\n"
        output = tmp_path / "report.json"
        watcher = spawn([*wrapper, MEMWATCH, *options, "-o", output, "-p", target.pid],
                        stdin=subprocess.DEVNULL)
        wait_for_sampling(watcher, threads)
        rss_kib = int(proc_status(target.pid)["VmRSS"].split()[0])
        target.stdin.write(b"x")
        assert target.stdout.readline() == b"ready\n"
        growth = (int(proc_status(target.pid)["VmRSS"].split()[0]) - rss_kib) * 1024
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(PATIENCE) == 0
        report = json.loads(output.read_text())
        assert_sites_add_up(report)
        return report, growth
    return watch


def test_growth_with_no_syscall_has_names():
    report = launch("first", "second", "rest", "huge", "only_read")
    assert [touched(report, name) for name in ("first", "second", "huge")] == [ONE_AREA] * 3
    assert touched(report, "only_read") == NOTHING
    assert report["totals"]["touched"]["estimate"]
    assert touched(report) == near(report["totals"]["rss"]["end"])


def test_populated_pages_are_kernel_fill():
    assert touched(launch("rest", "populate"), "[kernel fill]") == ONE_AREA


@pytest.mark.parametrize("release", ["unmap", "discard"])
def test_spike_is_at_the_peak_and_gone_at_the_end(release):
    report = launch("burst", release)
    assert [touched(report, "burst", at) for at in ("peak", "total", "end")] == [
        ONE_AREA, ONE_AREA, NOTHING]


def test_moved_pages_keep_their_stack():
    report = launch("first", "move")
    assert touched(report, "first") == ONE_AREA and touched(report, at="total") == ONE_AREA


def test_threads_and_children_are_sampled():
    report = launch("thread", "child", "second")
    assert touched(report, "in_thread", "peak") == ONE_AREA
    assert touched(report, "second", "peak") == ONE_AREA
    assert touched(report, at="peak") == pytest.approx(2 * AREA, rel=0.1)


def test_exec_releases_and_sampling_goes_on():
    script = "import os, sys; kept = b'x' * (100 << 20); os.execv(sys.argv[1], sys.argv[1:])"
    report = launch("first", command=(need("python3"), "-c", script, GROWER))
    assert touched(report) == ONE_AREA and touched(report, "first") == ONE_AREA


@pytest.mark.parametrize("mode", ["--exact", "--light"])
def test_attached_growth_equals_the_kernels(attach, mode):
    report, growth = attach(["first"], ["second", "rest", "move", "thread", "huge", "rest", "discard"],
                            mode)
    assert touched(report) == near(growth)
    assert [touched(report, name) for name in ("first", "second", "in_thread", "huge")] == [
        NOTHING, ONE_AREA, ONE_AREA, NOTHING]


def test_last_of_500_threads_is_sampled(attach):
    if os.cpu_count() > 8:
        pytest.skip("it would take thousands of descriptors")
    wrapper = [need("prlimit"), "--nofile=1024:"]
    report, _ = attach(["crowd"], ["wake"], wrapper=wrapper, threads=501)
    assert touched(report, "in_thread") == ONE_AREA


def test_last_threads_of_several_processes_are_sampled(spawn):
    need_perf()
    processes, threads = 6, 501
    events = 2 * os.sysconf("SC_NPROCESSORS_ONLN") * (processes * threads + 1)
    if events + 1000 > min(resource.getrlimit(resource.RLIMIT_NOFILE)[1], 30000):
        pytest.skip("it would take too many descriptors")
    targets = [spawn([GROWER, "crowd", "wait"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
               for _ in range(processes)]
    assert [target.stdout.readline() for target in targets] == [b"ready\n"] * processes
    watcher = spawn([MEMWATCH, "--light", "-o", os.devnull, "-p",
                     ",".join(str(target.pid) for target in targets)], stdin=subprocess.DEVNULL)
    wait_until(lambda: len(os.listdir(f"/proc/{watcher.pid}/fd")) >= events, "the descriptors")
    wait_until(lambda: perf_events(watcher.pid) >= events, "the sampling of every thread")


def test_too_few_descriptors_are_reported(attach):
    wrapper = [need("prlimit"), f"--nofile={200 + 4 * os.cpu_count()}"]
    report, _ = attach(["crowd"], ["first", "rest", "wake"], wrapper=wrapper)
    assert "partial-perf" in warning_kinds(report)
    assert touched(report, "first") == ONE_AREA and touched(report, "[no stack]") == ONE_AREA


@pytest.mark.skipif(not ORDINARY, reason="every other test runs as an ordinary user")
def test_ordinary_user_with_little_locked_memory(public):
    need_to_run(shutil.copy(program("touched/try_perf"), public), **ordinary_alone())
    done = run(need("prlimit"), "--memlock=65536", public / "memwatch", "--touched", "-f", "json",
               "--", shutil.copy(GROWER, public), "first", "second", **ordinary_alone())
    report = json.loads(done.stderr)
    assert [touched(report, "first"), touched(report, "second")] == [ONE_AREA] * 2


def test_forbidden_perf_leaves_the_metric_absent():
    done = run(program("touched/deny_perf"), MEMWATCH, "--touched", "-f", "json", "--", GROWER,
               "first")
    assert done.returncode == 0
    report = json.loads(done.stderr)
    [warning] = [warning for warning in report["warnings"] if warning["kind"] == "no-perf"]
    assert "kernel.perf_event_paranoid" in warning["text"]
    assert "touched" not in report["totals"]
    assert report["totals"]["rss"]["peak"] > AREA - RSS_LAG
