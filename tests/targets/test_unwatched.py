"""Descendants that are left out stay out of the figures, and are reported if they matter."""
import shlex

import pytest
from harness import MIB, ORDINARY, hear, load, memwatch, run, trace, wait_until
from serving import ROOM, SERVICE, Watch, copy_as, findings, grow, pids, prefork, unique_name


@pytest.mark.parametrize("options", [["--exact"], ["--light"], ["--no-children"]])
def test_workers_that_grow_and_the_remedy(options, spawn, tmp_path):
    master = prefork(spawn, "wwdz", growth_mib=12)
    watch = Watch(spawn, tmp_path / "r.json", *options, "--record", tmp_path / "r.mw", "-p", master.pid)
    assert not findings(watch.snapshot())
    grown = grow(master)
    report = watch.end()
    assert pids(report) == {master.pid}
    [finding] = findings(report)
    assert finding["count"] == 4 and grown <= finding["bytes"] < grown + 4 * MIB
    assert "(service: worker process)" in finding["text"] and "up 36" in finding["text"]
    assert findings(trace_of(tmp_path / "r.mw")) == [finding]

    command = shlex.split(finding["remedy"].split(": memwatch ")[1])
    whole, _ = trace("--duration", "10ms", *command)
    assert pids(whole) > set(master.workers) and not findings(whole)


def trace_of(recording):
    assert memwatch("report", "-o", recording.with_suffix(".replay.json"), recording).returncode == 0
    return load(recording.with_suffix(".replay.json"))


def test_shared_pages_count_once(spawn):
    master = prefork(spawn, "www", shared_mib=64)
    [finding] = findings(trace("--duration", "10ms", "-p", master.pid)[0])
    assert finding["bytes"] == pytest.approx(48 * MIB, abs=2 * MIB) and " up " not in finding["text"]


def test_the_remedy_names_every_process_that_was_given(spawn):
    masters = [prefork(spawn, "w", shared_mib=32), prefork(spawn, "w")]
    given = [masters[0].pid, masters[1].pid, *masters[1].workers]
    [finding] = findings(trace("--duration", "10ms", "-p", ",".join(map(str, given)))[0])
    assert finding["count"] == 1
    assert sorted(map(int, finding["remedy"].split()[-2].split(","))) == sorted(given)


def test_what_could_not_be_read_is_not_taken_for_nothing(spawn, public):
    master = prefork(spawn, "ws", growth_mib=20, path=copy_as(public, unique_name()), **ORDINARY)
    grow(master)
    run(public / "memwatch", "--light", "--duration", "10ms", "-o", public / "r.json", "-p", master.pid, **ORDINARY)
    [finding] = findings(load(public / "r.json"))
    assert "at least 20" in finding["text"] and "as root" in finding["remedy"]


def test_a_launch_with_no_children(spawn, tmp_path):
    watch = Watch(spawn, tmp_path / "r.json", "--no-children", SERVICE, "prefork", 0, 12, "ww", ROOM)
    for word in ("worker", "worker", "pid"):
        hear(watch.process, word)
    grown = grow(watch.process)
    wait_until(lambda: findings(watch.snapshot()), "the finding")
    watch.process.stdin.close()
    [finding] = findings(watch.end(None))
    assert finding["count"] == 2 and finding["bytes"] >= grown and "--no-children" in finding["remedy"]
