"""No peak is missed in silence, and none is made up."""
import json
import os
import signal
import time

import pytest

from cgroups import new_cgroup
from harness import (MIB, PATIENCE, PIPES, hear, load, memwatch, proc_status, rounds, tell, trace, wait_until,
                     warning_kinds)
from watching import COPIED, FILES, MALLOC, NEEDS, OTHER, TABLES, Watch, assert_kinds, kinds, promised
from watching import watched  # noqa: F401

PROMISED_SECONDS = 1


@pytest.mark.parametrize("steps, expected", [
    ("blocks=8 map=24 unmap", {MALLOC: 8, OTHER: 24}),
    ("map=40 unmap chunk=46", {MALLOC: 46}),
    ("map=24 fork=2 write=24 end reap unmap", {OTHER: 24, COPIED: 48}),
    ("map=24 fork=1 end write=24 unmap reap", {OTHER: 24, COPIED: 24}),
    ("shared=24 unmap", {FILES: 24}),
    ("page-tables=12", {TABLES: 12}),
    ("map=24 hand-over blocks=8", {OTHER: 24, MALLOC: 8}),
], ids=["spike", "other-kind", "children-copy", "parent-copies", "shared", "tables", "heir"])
def test_a_short_launch_has_its_true_peak(steps, expected):
    report, _ = trace("--", NEEDS, *steps.split())
    assert report["totals"]["footprint"]["peak"] == promised(sum(expected.values()) * MIB)
    assert_kinds(report, expected, "peak")


def test_a_break_that_rose_untouched_does_not_make_later_growth_mallocs(tmp_path):
    """Many mappings put the next walk off."""
    steps = "scatter=1000 blocks=80 raise-break=400 linger=50 map=60 linger=300"
    report, _ = trace("--record", tmp_path / "run.mw", "--", NEEDS, *steps.split())
    for hundredths in range(20, 100, 3):
        until = f"{report['seconds'] * hundredths / 100:.3f}s"
        done = memwatch("report", "-f", "json", "--to", until, tmp_path / "run.mw")
        assert kinds(json.loads(done.stdout))[MALLOC] < 110 * MIB, until


@pytest.mark.parametrize("release", ["trickle", "unmap"])
def test_a_peak_among_many_mappings_has_its_kinds(release):
    """Its walk may wait while little is released. The first spike shows how many mappings there are."""
    scattered = 500 * os.sysconf("SC_PAGE_SIZE") / MIB
    report, _ = trace("--", NEEDS, *f"scatter=500 chunk=4 map=4 unmap map=10 {release}".split())
    assert kinds(report, "peak")["[unexplained]"] == 0
    assert_kinds(report, {MALLOC: 4, OTHER: 10 + scattered}, "peak")


@pytest.mark.parametrize("attach", [None, ["--exact"], ["--light"]], ids=["launch", "exact", "light"])
def test_forks_execs_and_exits_make_no_peak(watched, attach):
    watch = watched(f"map=100 wait churn={rounds(120, 30)} wait", attach)
    watch.go_on()
    totals = watch.snapshot()["totals"]
    assert totals["footprint"]["peak"] == promised(101 * MIB)
    assert totals["pss"]["peak"] < 106 * MIB


@pytest.mark.parametrize("copier, steps", [("children", "fork=3 wait write=40 end wait reap wait"),
                                           ("parent", "fork=3 end wait write=40 wait reap wait")])
def test_copies_that_last_a_second_are_seen_in_light_mode(watched, copier, steps):
    watch = watched("map=40 " + steps, ["--tree", "--light"])
    for count in (2, 3, 4) if copier == "children" else (4,):
        watch.await_processes(count)
        watch.go_on()
    time.sleep(PROMISED_SECONDS)
    watch.go_on()
    report = watch.end()
    # Only a machine so busy that memwatch did not run for that second gives the warning.
    if "missed-change" not in warning_kinds(report):
        for metric in ("footprint", "pss"):
            assert report["totals"][metric]["peak"] == promised((161 if copier == "children" else 81) * MIB)


def test_a_brief_child_takes_its_share_from_an_unwatched_holder(spawn, tmp_path):
    target = spawn([NEEDS, *"map=120 fork=1 wait fork=1 end reap wait end".split()], **PIPES)
    watch = Watch(spawn, tmp_path / "report.json", "--tree", "--exact", "-p", hear(target, "pid"))
    assert watch.snapshot()["totals"]["pss"]["peak"] == promised(120 / 2 * MIB)
    tell(target, "g")
    hear(target, "pid")
    assert watch.end()["totals"]["pss"]["peak"] == promised(120 * 2 / 3 * MIB)
    target.stdin.close()


def test_a_change_that_could_not_be_seen_is_admitted(watched):
    watch = watched("wait map=40 unmap wait", ["--light"])
    watch.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: proc_status(watch.process.pid)["State"][0] == "T", "memwatch to stop")
    watch.go_on()
    time.sleep(PROMISED_SECONDS)
    watch.process.send_signal(signal.SIGCONT)
    report = watch.end()
    assert "missed-change" in warning_kinds(report)
    assert report["totals"]["footprint"]["estimate"] and report["totals"]["pss"]["estimate"]


@pytest.mark.parametrize("steps", ["map=200", "map=60 fork=1 end write=60", "memfd=40 blocks=200"])
def test_an_oom_kill_is_just_below_the_limit(watched, steps):
    with new_cgroup() as group:
        group.limit(100 * MIB)
        watch = watched(f"wait {steps}", group=group)
        tell(watch.target, "g")
        watch.target.wait(PATIENCE)
        peak = load(watch.path)["totals"]["footprint"]["peak"]
    # What it had before it entered the group is not charged to that.
    assert 94 * MIB < peak <= 100 * MIB + watch.first["totals"]["footprint"]["end"]


def test_a_budget_on_the_footprint_sees_copies():
    steps = ["map=24", "fork=2", "write=24", "end", "reap"]
    assert memwatch("--max", "footprint=80M", "--", NEEDS, *steps).returncode == 0
    assert memwatch("--max", "footprint=64M", "--", NEEDS, *steps).returncode != 0
