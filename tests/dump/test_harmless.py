"""The target cannot tell that it was inspected, whatever becomes of memwatch."""
import fcntl
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from dumping import (COPY, HOLD, WITNESS, Dump, assert_left_alone, assert_untroubled, await_ready, children, command,
                     inspect, is_left_alone, states, threads, witness)
from harness import (EMULATED, MEMWATCH, ORDINARY, PATIENCE, PIPES, has_ended, hear, need, proc_status, rounds, run,
                     tell, wait_until)


def descriptors(pid):
    return {fd: os.readlink(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")}


def code(pid):
    """Every byte that it may execute."""
    lines = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    ranges = [[int(part, 16) for part in line[0].split("-")] for line in lines if line[1] == "r-xp"]
    with open(f"/proc/{pid}/mem", "rb") as memory:
        return [os.pread(memory.fileno(), end - start, start) for start, end in ranges]


def test_many_inspections_of_a_busy_server(spawn):
    """It is static, since reading libc's debug file would take most of the time."""
    target = witness(spawn, "busy", "subreaper", path=f"{WITNESS}-static")
    before = descriptors(target.pid), code(target.pid)
    for _ in range(rounds(500, 10)):
        contents = inspect(target.pid)["heap_contents"]
        assert contents["method"] == "copy" and (not contents["lost"] or contents.get("doubt")), contents
        assert_left_alone(target.pid)
    assert (descriptors(target.pid), code(target.pid)) == before
    assert_untroubled(target)


@pytest.mark.parametrize("setups", [["busy", "subreaper"], [], ["seccomp"]])
def test_sigkill_at_any_instant(spawn, setups):
    target = witness(spawn, *setups)
    before = descriptors(target.pid)
    pick = random.Random(len(setups))
    for _ in range(rounds(100, 10)):
        with subprocess.Popen([HOLD, str(target.pid), "again"], **PIPES) as taker:
            hear(taker, "method")
            time.sleep(pick.uniform(0, 0.5 if EMULATED else 0.01))
            taker.kill()
        wait_until(lambda: is_left_alone(target.pid), "the target to recover")
    assert descriptors(target.pid) == before
    assert_untroubled(target)


def test_sigkill_of_memwatch_itself(spawn):
    target = witness(spawn, "busy", "ballast")
    began = time.monotonic()
    inspect(target.pid)
    whole, pick = time.monotonic() - began, random.Random(1)
    for _ in range(rounds(20, 3)):
        with subprocess.Popen([MEMWATCH, "inspect", str(target.pid)], **PIPES) as inspector:
            time.sleep(pick.uniform(0, whole))
            inspector.kill()
        wait_until(lambda: is_left_alone(target.pid), "the target to recover")
    assert_untroubled(target)


def test_no_signal_is_lost_or_doubled(spawn):
    target = witness(spawn)
    taker = spawn([HOLD, target.pid, "again"], **PIPES)
    hear(taker, "method")
    count = rounds(1000, 100)
    for _ in range(count):
        target.send_signal(signal.SIGRTMIN)
        time.sleep(0.0005)
    assert taker.poll() is None
    taker.kill()
    wait_until(lambda: is_left_alone(target.pid) and not int(proc_status(target.pid)["ShdPnd"], 16), "the signals")
    assert command(target, "p", "pings") == count
    assert_untroubled(target)


def test_the_copy_holds_nothing_and_is_the_first_to_be_killed(spawn, tmp_path):
    target = witness(spawn, "lock", cwd=tmp_path)
    dump = Dump(spawn, target.pid)
    [copy] = children(target.pid)
    assert not descriptors(copy) and os.getsid(copy) == copy
    assert (proc_status(copy)["Name"], proc_status(copy)["State"][0]) == ("memwatch-copy", "t")
    assert Path(f"/proc/{copy}/oom_score_adj").read_text() == "1000\n"
    assert Path(f"/proc/{target.pid}/oom_score_adj").read_text() == Path("/proc/self/oom_score_adj").read_text()
    with open(tmp_path / "lock") as file:
        with pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert command(target, "u", "unlocked")
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert_untroubled(target)
    dump.end()


def test_an_exit_is_not_delayed(spawn):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    [copy] = children(target.pid)
    tell(target, "q")
    assert target.wait(PATIENCE) == 0 and target.stdout.read() == ""
    assert dump.ask("data", target.facts["ordinary"]) == 1 and dump.ask("sound")
    dump.end()
    assert has_ended(copy)


def test_an_exec_leaves_no_zombie(spawn):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    tell(target, "e")
    await_ready(target)
    dump.end()
    assert is_left_alone(target.pid)


def test_a_process_that_keeps_executing(spawn):
    target = witness(spawn)
    for _ in range(rounds(40, 4)):
        with subprocess.Popen([HOLD, str(target.pid), "again"], **PIPES) as taker:
            hear(taker, "method")
            tell(target, "e")
            await_ready(target)
            taker.kill()
    assert command(target, "w", "written") == 2


def test_a_stopped_job_stays_stopped(spawn):
    target = witness(spawn, "busy")
    target.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
    assert inspect(target.pid)["heap_contents"]["in_use"]
    wait_until(lambda: states(target.pid) == {"T"}, "all threads to be stopped again")
    assert os.waitpid(target.pid, os.WNOHANG | os.WCONTINUED | os.WUNTRACED) == (0, 0)
    target.send_signal(signal.SIGCONT)
    assert_untroubled(target)


def test_a_job_can_be_stopped_while_the_copy_lives(spawn):
    target = witness(spawn)
    dump = Dump(spawn, target.pid)
    target.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
    dump.end()
    assert is_left_alone(target.pid) and len(threads(target.pid)) == 3 and states(target.pid) == {"T"}
    target.send_signal(signal.SIGCONT)
    assert_untroubled(target)


def test_stops_and_continues_at_any_instant(spawn):
    target = witness(spawn, "busy")
    taker = spawn([HOLD, target.pid, "again"], **PIPES)
    hear(taker, "method")
    pick = random.Random(2)
    for _ in range(rounds(100, 10)):
        time.sleep(pick.uniform(0, 0.01))
        target.send_signal(signal.SIGSTOP)
        wait_until(lambda: os.waitpid(target.pid, os.WUNTRACED | os.WNOHANG)[0], "the stop to be reported")
        target.send_signal(signal.SIGCONT)
    assert taker.poll() is None
    taker.kill()
    wait_until(lambda: is_left_alone(target.pid), "the target to recover")
    assert_untroubled(target)


def test_the_first_process_of_a_container(spawn):
    unshare = [need("unshare"), "--user", "--map-root-user", "--pid", "--fork", "--kill-child"]
    if run(*unshare, "true").returncode:
        pytest.skip("cannot make a pid namespace")
    outer = witness(spawn, "busy", before=unshare)
    [pid] = children(outer.pid)
    assert proc_status(pid)["NSpid"].split()[-1] == "1"
    assert inspect(pid)["heap_contents"]["method"] == "copy"
    assert_left_alone(pid)
    dump = Dump(spawn, pid)
    assert dump.method == COPY
    dump.process.kill()
    wait_until(lambda: is_left_alone(pid), "the target to recover")
    assert_untroubled(outer)


def test_an_ordinary_user(spawn, public):
    target = witness(spawn, "busy", path=shutil.copy(WITNESS, public), **ORDINARY)
    contents = inspect(target.pid, memwatch=public / "memwatch", **ORDINARY)["heap_contents"]
    assert (contents["method"], contents["lost"]) == ("copy", 0)
    assert_left_alone(target.pid)
    assert_untroubled(target)
