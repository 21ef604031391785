"""A real OOM kill is explained against the limit."""
import ctypes
import os
import signal

import pytest
from harness import (EMULATED, MEMWATCH, MIB, PATIENCE, facts, functions, hear, held, load, memwatch,
                     proc_status, run, sanitized, tell, trace, wait_until, warning_kinds)
from limiting import (HOG, LIMIT, attach, limit_findings, limited_group, report_of, size_of, sizes_in, start,
                      subgroup)


@pytest.fixture
def group():
    with limited_group() as limited:
        yield limited


def the_kill(report, group, verb="killed"):
    (finding,) = limit_findings(report)
    assert finding is report["findings"][0] and "oom-kill" in warning_kinds(report)
    assert f"The OOM killer {verb}" in finding["text"] and f"{group.folder.name}:" in finding["text"]
    assert finding["bytes"] == max(sizes_in(finding["text"])) == LIMIT, finding["text"]
    return finding


@pytest.mark.parametrize("how, holder", [("runaway", "hoard"), ("at-once", "populate")])
@pytest.mark.parametrize("inside", [False, True], ids=["memwatch-outside", "memwatch-inside"])
def test_a_real_oom_kill(how, holder, inside, group, tmp_path):
    watch = [MEMWATCH, "-o", tmp_path / "r.json", "--record", tmp_path / "r.mw", "--"]
    if inside and sanitized():
        pytest.skip("with AddressSanitizer memwatch alone fills the cgroup")
    if inside and EMULATED:
        pytest.skip("under emulation a memwatch that waits for memory may miss the peak")
    done = run(*(group.enter + watch if inside else watch + group.enter), HOG, how)
    assert done.returncode == 137, done.stderr
    report = load(tmp_path / "r.json")
    finding = the_kill(report, group)
    assert holder in functions(finding) and "other processes" not in finding["text"]
    assert 70 * MIB < report["totals"]["rss"]["peak"] < 100 * MIB
    assert held(report, "rss", holder) > 0.9 * report["totals"]["rss"]["peak"]
    summary = memwatch("report", tmp_path / "r.mw").stdout
    assert " ".join(finding["text"].split()) in " ".join(summary.split())


def test_memory_files_are_blamed_and_not_the_largest_mapping(group):
    report, _ = trace("--", *group.enter, HOG, "files", status=137)
    finding = the_kill(report, group)
    assert size_of("memory files", finding["text"]) == pytest.approx(LIMIT - 12 * MIB, abs=4 * MIB)
    assert size_of("anonymous memory", finding["text"]) == pytest.approx(12 * MIB, abs=2 * MIB)
    assert "spool" in functions(finding) and "hold " not in finding["text"]


def test_what_malloc_holds_is_traced_to_its_caller_by_the_remedy(group):
    report, _ = trace("--", *group.enter, HOG, "in-arena", status=137)
    finding = the_kill(report, group)
    assert "[malloc arenas]" in finding["text"] and "add --heap" in finding["remedy"]
    report, _ = trace("--heap", "--", *group.enter, HOG, "in-arena", status=137)
    assert "keep_records" in functions(the_kill(report, group))


def test_a_worker_is_killed_and_the_command_lives_on(group):
    report, done = trace("--", *group.enter, HOG, "pool")
    finding = the_kill(report, group)
    assert report["totals"]["rss"]["peak"] > 2 * LIMIT
    assert finding["pid"] == facts(done.stdout)["worker"] and "hoard" in functions(finding)
    assert size_of("of its own", finding["text"]) == pytest.approx(LIMIT - 56 * MIB, abs=6 * MIB)
    assert size_of("since a fork, mapped by .*load_shared_table", finding["text"]) == 52 * MIB


def test_other_processes_of_the_group_are_named(group, spawn):
    neighbour, _ = start(spawn, *group.enter, HOG, "steady", 60, 0)
    tell(neighbour, ".")
    hear(neighbour, "holding")
    volunteer = ["sh", "-c", 'echo 1000 > /proc/self/oom_score_adj; exec "$@"', "sh"]
    report, _ = trace("--", *group.enter, *volunteer, HOG, "runaway", status=137)
    finding = the_kill(report, group)
    assert size_of("of other processes", finding["text"]) == pytest.approx(60 * MIB, abs=3 * MIB)
    assert "hoard" not in finding["text"] and "--cgroup" in finding["remedy"]


def test_an_ancestors_limit_is_named_as_such(group):
    with subgroup(group) as inner:
        inner.limit(2 * LIMIT)
        report, _ = trace("--", *inner.enter, HOG, "runaway", status=137)
    assert "ancestor cgroup" in the_kill(report, group)["text"]


def test_a_child_in_a_group_of_its_own(group):
    report, _ = trace("--", "sh", "-c", '"$@"; true', "sh", *group.enter, HOG, "runaway")
    finding = the_kill(report, group)
    assert "hoard" in functions(finding) and "ancestor" not in finding["text"]


@pytest.mark.parametrize("pace", ["--exact", "--light"])
def test_a_kill_during_an_attach(pace, group, spawn, tmp_path):
    process, pid = start(spawn, *group.enter, HOG, "runaway")
    watcher = attach(spawn, tmp_path / "r.json", pace, "-p", pid)
    tell(process, ".")
    assert process.wait(PATIENCE) == -signal.SIGKILL
    verb = "probably killed" if pace == "--light" else "killed"
    assert the_kill(report_of(watcher, tmp_path / "r.json"), group, verb)["pid"] == pid


def test_a_kill_in_a_group_that_is_removed_at_once_is_not_the_machines(spawn, tmp_path):
    with limited_group() as group:
        process, pid = start(spawn, *group.enter, HOG, "runaway")
        watcher = attach(spawn, tmp_path / "r.json", "--light", "-p", pid)
        watcher.send_signal(signal.SIGSTOP)
        tell(process, ".")
        assert process.wait(PATIENCE) == -signal.SIGKILL
    watcher.send_signal(signal.SIGCONT)
    report = report_of(watcher, tmp_path / "r.json")
    (finding,) = limit_findings(report)
    assert "probably killed" in finding["text"] and "machine" not in finding["text"]
    assert report["totals"]["cgroup"]["limit"] == LIMIT


def test_another_sigkill_in_a_group_that_has_had_a_kill(group, spawn, tmp_path):
    assert run(*group.enter, HOG, "runaway").returncode == -signal.SIGKILL
    watcher, pid = start(spawn, MEMWATCH, "-o", tmp_path / "r.json", "--", *group.enter, HOG, "runaway")
    with limited_group() as elsewhere:
        assert run(*elsewhere.enter, HOG, "runaway").returncode == -signal.SIGKILL
    os.kill(pid, signal.SIGKILL)
    assert watcher.wait(PATIENCE) == 137
    report = load(tmp_path / "r.json")
    assert "oom-kill" not in warning_kinds(report) and not limit_findings(report)


def test_a_peak_that_is_reaped_before_a_scan_is_still_split(spawn, tmp_path):
    """process_mrelease does what the OOM reaper does while memwatch waits for memory or for a core."""
    process_mrelease = 448
    watcher, pid = start(spawn, MEMWATCH, "-o", tmp_path / "r.json", "--", HOG, "unseen")
    tracer = int(proc_status(pid)["TracerPid"])
    pidfd = os.pidfd_open(pid)
    wait_until(lambda: proc_status(pid)["State"][0] == "S", "the read")
    os.kill(tracer, signal.SIGSTOP)
    try:
        wait_until(lambda: proc_status(tracer)["State"][0] == "T", "the tracer to stop")
        tell(watcher, ".")
        hear(watcher, "holding")
        os.kill(pid, signal.SIGKILL)
        if ctypes.CDLL(None).syscall(process_mrelease, pidfd, 0):
            pytest.skip("the kernel lacks process_mrelease")
    finally:
        os.close(pidfd)
        os.kill(tracer, signal.SIGCONT)
    report = report_of(watcher, tmp_path / "r.json", 137)
    assert report["totals"]["rss"]["peak"] > 86 * MIB
    assert 68 * MIB < held(report, "rss", "map_for_later") < 83 * MIB
