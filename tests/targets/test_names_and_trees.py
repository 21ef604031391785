"""-p NAME and --tree: which processes are watched, and what becomes of those that cannot be."""
import shutil

import pytest
from harness import (MEMWATCH, MIB, ORDINARY, PIPES, hear, held, load, memwatch, rounds, run, tell,
                     trace, wait_until, warning_kinds)
from serving import (SERVICE, Watch, assert_free, assert_refused, copy_as, findings, grow, is_traced, pids,
                     prefork, unique_name)

BRIEFLY = ("--duration", "10ms")


@pytest.mark.parametrize("pace", ["--exact", "--light"])
def test_tree_takes_in_the_workers_and_their_growth(pace, spawn, tmp_path):
    master = prefork(spawn, "wwdz", growth_mib=8)
    watch = Watch(spawn, tmp_path / "r.json", pace, "--tree", "-p", master.pid)
    start = watch.snapshot()
    grown = grow(master)
    report = watch.end()
    # Besides them, the parent of the grandchild; the zombie has no memory.
    assert pids(report) > {master.pid, *master.workers} and len(pids(report)) == 5
    assert report["totals"]["mapped"]["end"] - start["totals"]["mapped"]["end"] == grown
    assert held(report, "mapped", "worker_growth", "end") == (grown if pace == "--exact" else 0)
    assert not findings(report) and not warning_kinds(report) & {"left-out", "untraceable"}
    for pid in pids(report):
        assert_free(pid)


def test_a_hundred_workers(spawn, tmp_path):
    master = prefork(spawn, "w" * rounds(100, 10))
    watch = Watch(spawn, tmp_path / "r.json", "--exact", "--no-touched", "--tree", "-p", master.pid)
    watch.snapshot()
    grown = grow(master)
    report = watch.end()
    assert pids(report) == {master.pid, *master.workers}
    assert held(report, "mapped", "worker_growth", "end") == grown


def test_each_worker_gets_an_agent(spawn, tmp_path):
    master = prefork(spawn, "wwd")
    watch = Watch(spawn, tmp_path / "r.json", "--heap", "--tree", "-p", master.pid)
    watch.snapshot()
    grow(master)
    report = watch.end()
    assert ["heap" in process["totals"] for process in report["processes"]] == [True] * 5
    grow(master)


def test_a_name_brings_descendants_and_mixes_with_ids(spawn, tmp_path):
    name = unique_name()
    path = copy_as(tmp_path, name)
    first, second = prefork(spawn, "ww", path=path), prefork(spawn, "w", path=path)
    plain = prefork(spawn, "w")
    prefork(spawn, "", path=copy_as(tmp_path, name + "x"))
    named = {first.pid, second.pid, *first.workers, *second.workers}

    assert memwatch(*BRIEFLY, "-o", tmp_path / "%p.json", "-p", name).returncode == 0
    report = load(tmp_path / f"{first.pid}.json")
    assert pids(report) == named and report["command"][0] == str(path)
    assert pids(trace(*BRIEFLY, "-p", f"{name}, {plain.pid},{first.pid}")[0]) == named | {plain.pid}
    assert pids(trace(*BRIEFLY, "--no-children", "-p", name)[0]) == {first.pid, second.pid}


def test_a_long_name_whole_or_as_the_kernel_cuts_it(spawn, tmp_path):
    stem = unique_name() + " a.b-"
    one, other = (prefork(spawn, "", path=copy_as(tmp_path, stem + end)) for end in ("one", "other"))
    assert pids(trace(*BRIEFLY, "-p", stem[:15])[0]) == {one.pid, other.pid}
    assert pids(trace(*BRIEFLY, "-p", stem + "one")[0]) == {one.pid}


def test_no_such_name(spawn, tmp_path):
    name = unique_name()
    assert_refused(memwatch("-p", name), f"no process is named '{name}'", "")
    prefork(spawn, "", path=copy_as(tmp_path, name + "-d"))
    assert_refused(memwatch("-p", name), "no process is named", name + "-d")


def test_memwatch_is_never_its_own_target(tmp_path):
    name = unique_name()
    assert_refused(run(shutil.copy(MEMWATCH, tmp_path / name), "-p", name), "no process is named", "")
    done = run("sh", "-c", '"$0" --duration 10ms -o "$1" --tree -p $$; echo $$', MEMWATCH, tmp_path / "r.json")
    assert pids(load(tmp_path / "r.json")) == {int(done.stdout)}


def test_the_watch_ends_with_the_named_processes(spawn, tmp_path):
    name = unique_name()
    master = prefork(spawn, "ww", path=copy_as(tmp_path, name))
    watch = Watch(spawn, tmp_path / "r.json", "-p", name)
    watch.snapshot()
    master.stdin.close()
    assert pids(watch.end(None)) == {master.pid, *master.workers}


def test_a_worker_with_another_tracer_is_watched_through_proc(spawn, tmp_path):
    master = prefork(spawn, "ww", growth_mib=8)
    Watch(spawn, tmp_path / "other.json", "--exact", "-p", master.workers[0]).snapshot()
    watch = Watch(spawn, tmp_path / "r.json", "--exact", "--tree", "-p", master.pid)
    start = watch.snapshot()
    grown = grow(master)
    wait_until(lambda: watch.snapshot()["totals"]["mapped"]["end"] - start["totals"]["mapped"]["end"] == grown,
               "both workers' growth")
    report = watch.end()
    assert held(report, "mapped", "worker_growth", "end") == 8 * MIB
    assert [w["pid"] for w in report["warnings"] if w["kind"] == "untraceable"] == master.workers[:1]


def test_a_worker_that_is_refused_is_left_out_with_a_warning(spawn, public):
    name = unique_name()
    master = prefork(spawn, "sw", path=copy_as(public, name), **ORDINARY)
    done = run(public / "memwatch", *BRIEFLY, "--light", "-o", public / "r.json", "-p", name, **ORDINARY)
    assert done.returncode == 0, done.stderr
    report = load(public / "r.json")
    assert pids(report) == {master.pid, master.workers[1]}
    assert [w["pid"] for w in report["warnings"] if w["kind"] == "left-out"] == master.workers[:1]


@pytest.mark.skipif(not ORDINARY, reason="only root can act as two users")
def test_a_name_that_two_users_have(spawn, public):
    name = unique_name()
    path = copy_as(public, name)
    prefork(spawn, "", path=path)
    command = (public / "memwatch", *BRIEFLY, "--light", "-o", public / "r.json", "-p", name)
    assert_refused(run(*command, **ORDINARY), "another user", "sudo")
    own = prefork(spawn, "", path=path, **ORDINARY)
    assert run(*command, **ORDINARY).returncode == 0
    report = load(public / "r.json")
    assert pids(report) == {own.pid} and "left-out" in warning_kinds(report)


@pytest.mark.parametrize("attempt", range(rounds(4, 1)))
def test_forks_during_the_attach_lose_no_process(attempt, spawn, tmp_path):
    first = spawn([SERVICE, "chain"], **PIPES)
    born = {hear(first, "pid")}
    tell(first, "g")
    born |= {hear(first, "child") for _ in range(3 * attempt)}
    watch = Watch(spawn, tmp_path / "r.json", "--exact", "--no-touched", "--tree", "-p", first.pid)
    watch.snapshot()
    tell(first, "s")
    while (line := first.stdout.readline().split())[0] == "child":
        born.add(int(line[1]))
    wait_until(lambda: pids(watch.snapshot()) == born, "every process of the chain")
    assert all(map(is_traced, born))


def test_a_child_that_shared_its_parents_memory_at_the_attach(spawn, tmp_path):
    parent = spawn([SERVICE, "slow-spawn"], **PIPES)
    child = hear(parent, "pid")
    watch = Watch(spawn, tmp_path / "r.json", "--exact", "--tree", "-p", parent.pid)
    assert pids(watch.snapshot()) == {parent.pid}
    tell(parent, "x")
    wait_until(lambda: child in pids(watch.snapshot()), "the child")


@pytest.mark.parametrize("words, cause, remedy", [
    (["--tree", "true"], "--tree has no meaning", "-p"),
    (["--tree", "--no-children", "-p", "4194305"], "exclude each other", "choose"),
    (["--cgroup", "/no/such", "-p", "4194305"], "exclude each other", "choose"),
    (["--cgroup", "/no/such", "true"], "with --cgroup", "not both"),
    (["--max", "copied=1M", "true"], "copied", "--touched"),
    (["--max", "footprint=1M", "--filter", "main", "true"], "footprint", "use rss"),
    (["--max", "private=1M", "--filter", "main", "true"], "private", "use rss"),
])
def test_options_that_do_not_go_together(words, cause, remedy):
    assert_refused(memwatch(*words), cause, remedy)
