"""A process in a frozen cgroup, as after `docker pause`, stops for ptrace but cannot make a call."""
import os
from pathlib import Path

import pytest
from attaching import assert_free, assert_working, start
from cgroups import Cgroup
from dump.dumping import Dump, assert_untroubled, children, is_left_alone, witness
from harness import program, rounds, trace, wait_until


@pytest.fixture
def group():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    try:
        root = next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")
        group = Cgroup(root / f"memwatch-test-{os.getpid()}-frozen")
        group.folder.mkdir()
    except (StopIteration, OSError) as error:
        pytest.skip(f"cannot make a cgroup of version 2: {error}")
    yield group
    group.remove()


def freeze(group, *pids):
    for pid in pids:
        (group.folder / "cgroup.procs").write_text(str(pid))
    (group.folder / "cgroup.freeze").write_text("1")
    wait_until(lambda: "frozen 1" in (group.folder / "cgroup.events").read_text(), "the freeze")


@pytest.fixture
def frozen(spawn, group):
    target = start(spawn, "busy")
    freeze(group, target.pid)
    yield target
    (group.folder / "cgroup.freeze").write_text("0")
    assert_working(target)
    assert_free(target.pid)


def test_it_gets_no_agent(frozen):
    report, _ = trace("--heap", "--duration", "10ms", "-p", frozen.pid)
    assert [w["kind"] for w in report["warnings"] if "frozen" in w["text"]] == ["no-heap"]


@pytest.mark.parametrize("with_copy", [True, False])
def test_an_inspection_does_not_wait_for_the_thaw(spawn, group, with_copy):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    freeze(group, target.pid, *(children(target.pid) if with_copy else ()))
    dump.process.stdin.close()
    assert dump.process.wait(15) == 0  # Any wait of its own for a frozen thread is longer.
    (group.folder / "cgroup.freeze").write_text("0")
    wait_until(lambda: is_left_alone(target.pid), "the added thread to reap the copy")
    assert_untroubled(target)


@pytest.mark.parametrize("how", [[], ["--no-seccomp"]], ids=["filter", "no-filter"])
def test_a_command_can_thaw_children_that_it_froze_while_they_got_their_agent(group, how):
    count = rounds(150, 10)
    report, _ = trace(*how, "--heap", "--", program("attach/freezer"), group.folder, count)
    assert len(report["processes"]) == count + 1
    assert {w["kind"] for w in report["warnings"] if "was frozen" in w["text"]} == {"no-heap"}
