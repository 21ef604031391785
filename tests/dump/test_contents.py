"""A dump holds the process as it was at one instant."""
import os
import signal
from pathlib import Path

import pytest
from dumping import (COPY, STOPPED, Dump, assert_holds_all, assert_untroubled, children, command, inspect,
                     is_left_alone, witness)
from harness import MIB, PAGE, has_ended, proc_status, tell, trace, wait_until


@pytest.mark.parametrize("setups, method", [([], COPY), (["seccomp"], STOPPED)])
def test_later_writes_do_not_reach_it(spawn, setups, method):
    target = witness(spawn, *setups)
    dump = Dump(spawn, target.pid)
    assert (dump.method, dump.threads) == (method, 3)
    assert command(target, "w", "written") == 2
    assert_holds_all(dump, target.facts)
    assert dump.ask("sound")
    dump.end()


@pytest.mark.parametrize("setups", [[], ["seccomp"]])
def test_blocks_held_from_what_a_fork_lacks_are_not_lost(spawn, setups):
    contents = inspect(witness(spawn, *setups).pid)["heap_contents"]
    assert contents["in_use"] >= 4 * 50000 and contents["lost"] == 0


def test_a_reservation_stays_untouched(spawn):
    target = witness(spawn, "reserve")
    before = proc_status(target.pid)["VmPTE"]
    dump = Dump(spawn, target.pid)
    [copy] = children(target.pid)
    of_copy = proc_status(copy)["VmPTE"]
    assert [dump.ask("data", target.facts["reserved"] + step * 32 * MIB) for step in range(32)] == [1] + [0] * 31
    assert (proc_status(target.pid)["VmPTE"], proc_status(copy)["VmPTE"]) == (before, of_copy)


def test_reading_doubles_no_page(spawn):
    def own_kib(pid):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Private_Dirty:")[1].split()[0])

    target = witness(spawn, "ballast")
    dump = Dump(spawn, target.pid)
    [copy] = children(target.pid)
    for step in range(256):
        assert dump.ask("data", target.facts["ballast"] + step * MIB // 4) == 0x0101010101010101
    assert own_kib(copy) < 128 * PAGE // 1024


def test_a_watcher_does_not_count_the_copy(spawn):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    report, _ = trace("--light", "--tree", "--duration", "10ms", "-p", target.pid)
    assert [process["pid"] for process in report["processes"]] == [target.pid]
    assert inspect(target.pid)["heap_contents"]["method"] == "copy"
    dump.end()
    assert is_left_alone(target.pid)
    assert_untroubled(target)


def test_a_copy_that_is_killed_is_noticed_and_reaped(spawn):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    [copy] = children(target.pid)
    os.kill(copy, signal.SIGKILL)
    wait_until(lambda: is_left_alone(target.pid), "the copy to be reaped")
    assert not dump.ask("sound")
    assert "was killed while it was read" in dump.end()
    assert_untroubled(target)


def test_a_process_whose_first_thread_has_ended(spawn):
    target = witness(spawn)
    tell(target, "l")
    wait_until(lambda: has_ended(target.pid), "the first thread to end")
    contents = inspect(target.pid)["heap_contents"]
    assert contents["method"] == "copy" and contents["in_use"] >= 4 * 50000
    assert is_left_alone(target.pid)
    assert_untroubled(target)
