"""Each reason why a process cannot be attached to has its own cause and remedy."""
import os
import shutil
from pathlib import Path

import pytest
from attaching import TARGET, Watch, assert_free, start
from harness import ORDINARY, PIPES, has_ended, hear, memwatch, run, wait_until


def assert_refused(done, *words):
    assert (done.returncode, done.stdout) == (125, "")
    cause, remedy = done.stderr.splitlines()
    assert words[0] in cause and words[1] in remedy


def test_no_such_process_costs_no_earlier_recording(spawn, tmp_path):
    target = start(spawn, "grower")
    (tmp_path / "run.mw").write_text("earlier")
    assert_refused(memwatch("--record", tmp_path / "run.mw", "-p", f"{target.pid},4194305"),
                   "no such process", "ps")
    assert (tmp_path / "run.mw").read_text() == "earlier"
    assert_free(target.pid)


def test_a_zombie(spawn):
    target = spawn([TARGET, "nothing"])
    wait_until(lambda: has_ended(target.pid), "its end")
    assert_refused(memwatch("-p", target.pid), "zombie", "memwatch -- COMMAND")


def test_a_threads_id(spawn):
    target = start(spawn, "busy")
    tid = max(int(name) for name in os.listdir(f"/proc/{target.pid}/task") if name != str(target.pid))
    assert_refused(memwatch("-p", tid), "is a thread of", f"-p {target.pid}")


def test_a_kernel_thread():
    """It is refused from what /proc says, before anything is tried on it."""
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("no kernel thread is in sight")
    assert_refused(memwatch("-p", 2), "kernel thread", "/proc/meminfo")


def test_already_traced_and_light_all_the_same(spawn, tmp_path):
    target = start(spawn, "grower")
    first = Watch(spawn, tmp_path / "report.json", "--exact", "-p", target.pid)
    first.snapshot()
    assert_refused(memwatch("-p", target.pid), f"traced by process {first.process.pid}", "--light")
    assert memwatch("--light", "--duration", "10ms", "-p", target.pid).returncode == 0


@pytest.mark.skipif(not ORDINARY, reason="only root can act as two users")
def test_another_users_process(spawn, public):
    target = start(spawn, "grower")
    assert_refused(run(public / "memwatch", "-p", target.pid, **ORDINARY), "another user (uid 0)", "sudo")


@pytest.mark.parametrize("scenario", ["secretive", "grower"])
def test_an_ordinary_user_and_a_process_that_is_not_dumpable(scenario, spawn, public):
    target = spawn([shutil.copy(TARGET, public), scenario], **PIPES, **ORDINARY)
    hear(target, "pid")
    done = run(public / "memwatch", "--duration", "10ms", "-p", target.pid, **ORDINARY)
    if scenario == "secretive":
        assert_refused(done, "not dumpable", "sudo")
    else:
        assert done.returncode == 0, done.stderr
