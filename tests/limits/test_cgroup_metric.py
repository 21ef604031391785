"""The metric `cgroup` is the kernel's charge, and a group close to its limit is a finding."""
import shutil
import signal
import tempfile

import pytest
from cgroups import LEGACY, new_cgroup
from harness import (BUILD, MEMWATCH, MIB, ORDINARY, SKIP_STATUS, functions, hear, load, memwatch, program, run,
                     tell, trace, wait_until)
from limiting import (HOG, LIMIT, attach, kind_bytes, limit_findings, limited_group, report_of, size_of, start,
                      subgroup)

SLACK = 3 * MIB


def usage(group):
    return int((group.folder / ("memory.usage_in_bytes" if LEGACY else "memory.current")).read_text())


def holding(spawn, group, *amounts):
    process, _ = start(spawn, *group.enter, HOG, "steady", *amounts)
    tell(process, ".")
    hear(process, "holding")
    return process


def test_a_command_is_followed_into_its_group(spawn, tmp_path):
    path = tmp_path / "r.json"
    with limited_group() as group:
        watcher, _ = start(spawn, MEMWATCH, "-o", path, "--record", tmp_path / "r.mw", "--", *group.enter, HOG,
                           "steady", 30, 20)
        tell(watcher, ".")
        hear(watcher, "holding")
        charged = usage(group)
        report = report_of(watcher, path)
    total = report["totals"]["cgroup"]
    assert total["limit"] == LIMIT and total["end"] == pytest.approx(charged, abs=SLACK)
    assert kind_bytes(report, "[anonymous]") == pytest.approx(30 * MIB, abs=SLACK)
    assert kind_bytes(report, "[memory files]") == pytest.approx(20 * MIB, abs=SLACK)
    assert not limit_findings(report)
    memwatch("report", tmp_path / "r.mw", "-o", tmp_path / "again.json")
    assert load(tmp_path / "again.json")["totals"]["cgroup"] == total


def test_the_peak_is_not_that_of_the_group_that_it_left(spawn, tmp_path):
    with new_cgroup() as inherited, limited_group() as own:
        holding(spawn, inherited, 120, 0)
        done = run(*inherited.enter, MEMWATCH, "-o", tmp_path / "r.json", "--", *own.enter, HOG, "steady", 20, 0)
    assert done.returncode == 0, done.stderr
    assert 20 * MIB < load(tmp_path / "r.json")["totals"]["cgroup"]["peak"] < LIMIT


@pytest.mark.parametrize("target", ["-p", "--cgroup"])
def test_an_attach_by_an_ordinary_user(target, spawn, public):
    path = public / "r.json"
    with limited_group() as group:
        process, pid = start(spawn, shutil.copy(HOG, public), "steady", 24, 8, **ORDINARY)
        (group.folder / "cgroup.procs").write_text(str(pid))
        watcher = attach(spawn, path, target, pid if target == "-p" else group.folder,
                         memwatch=public / "memwatch", **ORDINARY)
        tell(process, ".")
        hear(process, "holding")
        watcher.send_signal(signal.SIGINT)
        total = report_of(watcher, path)["totals"]["cgroup"]
        assert total["end"] == pytest.approx(usage(group), abs=SLACK) and total["end"] > 31 * MIB
    assert total["limit"] == LIMIT


def test_processes_of_several_groups_have_none(spawn):
    with new_cgroup() as one, new_cgroup() as other:
        pids = [holding(spawn, group, 1, 0).pid for group in (one, other)]
        report, _ = trace("--duration", "10ms", "-p", pids[0], "-p", pids[1])
    assert "cgroup" not in report["totals"]


@pytest.mark.parametrize("view, is_seen", [("namespace", True), ("own-group", True), ("nothing", False),
                                           ("the-hosts", False)])
def test_in_a_container(view, is_seen, tmp_path):
    (tmp_path / "a group").mkdir()
    with limited_group(4 * LIMIT) as group:
        done = run(*group.enter, program("limits/contain"), view, group.folder, tmp_path / "a group", MEMWATCH,
                   "-o", tmp_path / "r.json", "--", HOG, "steady", 8, 16)
    if done.returncode == SKIP_STATUS:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    report = load(tmp_path / "r.json")
    assert ("cgroup" in report["totals"]) == is_seen
    if is_seen:
        assert report["totals"]["cgroup"]["limit"] == 4 * LIMIT
        assert kind_bytes(report, "[memory files]") == pytest.approx(16 * MIB, abs=SLACK)


def test_a_group_that_is_nearly_full():
    with limited_group() as group:
        report, _ = trace("--", *group.enter, HOG, "steady", 80, 9)
    (finding,) = limit_findings(report)
    assert finding["bytes"] == pytest.approx(89 * MIB, abs=SLACK) and "hold" in functions(finding)
    assert "96 MiB" in finding["text"] and "killed" not in finding["text"]


def test_file_cache_fills_no_group():
    with limited_group(48 * MIB) as group, tempfile.NamedTemporaryFile(dir=BUILD) as file:
        if run("stat", "-fc%T", BUILD).stdout.strip() in ("tmpfs", "ramfs"):
            pytest.skip("the build folder is in memory")
        report, _ = trace("--", *group.enter, HOG, "steady", 12, 0, 64, file.name)
    assert report["totals"]["cgroup"]["peak"] > 44 * MIB and kind_bytes(report, "[file cache]") > 24 * MIB
    assert not limit_findings(report)


def test_an_ancestors_limit_is_compared_with_the_ancestors_charge(spawn, tmp_path):
    with limited_group() as outer, subgroup(outer) as own, subgroup(outer, "sibling") as sibling:
        holding(spawn, sibling, 60, 0)
        watcher, _ = start(spawn, MEMWATCH, "-o", tmp_path / "r.json", "--", *own.enter, HOG,
                           "steady", 29, 0)
        tell(watcher, ".")
        hear(watcher, "holding")
        # The kernel may bring an ancestor's memory.stat up to date only every two seconds.
        wait_until(lambda: outer.stat()["total_rss" if LEGACY else "anon"] >= 89 * MIB, "memory.stat")
        tell(watcher, ".")
        report = report_of(watcher, tmp_path / "r.json")
    total = report["totals"]["cgroup"]
    assert total["limit"] == LIMIT and total["peak"] == pytest.approx(29 * MIB, abs=SLACK)
    (finding,) = limit_findings(report)
    assert "ancestor cgroup" in finding["text"] and f"{outer.folder.name}," in finding["text"]
    assert size_of("of other processes", finding["text"]) == pytest.approx(60 * MIB, abs=SLACK)


def test_a_small_command_in_a_full_group_is_healthy(spawn):
    with limited_group() as group:
        holding(spawn, group, 88, 0)
        report, _ = trace("--", *group.enter, HOG, "steady", 1, 0)
    assert report["totals"]["cgroup"]["peak"] > 0.9 * LIMIT and not limit_findings(report)
