"""Where a fork could do harm, there is none, and the report says why."""
import os
import resource
import shutil
import signal
import sys

import pytest
from cgroups import new_cgroup
from dumping import (COPY, STOPPED, WITNESS, Dump, assert_untroubled, children, command, inspect, is_left_alone,
                     states, warning, witness)
from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, PIPES, hear, ordinary_alone, proc_status, run,
                     sanitized, tell, wait_until)

LIMIT = 98 * MIB  # The ballast is 88 MiB.
# Each read of the largest mapping keeps the whole address space in being while it lasts.
READ_UNTIL_GONE = """
import os, sys
ranges = [[int(end, 16) for end in line.split()[0].split("-")] for line in open(f"/proc/{sys.argv[1]}/maps") if "rw" in line]
start, end = max(ranges, key=lambda ends: ends[1] - ends[0])
memory, room = os.open(f"/proc/{sys.argv[1]}/mem", os.O_RDONLY), bytearray(end - start)
print("reading", flush=True)
while os.preadv(memory, [room], start):
    pass
"""


def assert_not_copied(report, why):
    assert report["heap_contents"]["method"] == "stopped" and report["heap_contents"]["in_use"]
    assert why in warning(report, "not-copied")


def test_a_seccomp_filter(spawn):
    target = witness(spawn, "seccomp")
    assert_not_copied(inspect(target.pid), "seccomp filter")
    assert_untroubled(target)


def test_near_the_limit_of_a_cgroup(spawn):
    with new_cgroup() as group:
        group.limit(LIMIT)
        target = witness(spawn, "ballast", before=group.enter)
        assert_not_copied(inspect(target.pid), "its cgroup has too little room")
        dump = Dump(spawn, target.pid)
        assert command(target, "w", "written") == 2
        dump.end()
        assert_untroubled(target)


def test_a_cgroup_with_room_allows_a_copy(spawn):
    with new_cgroup() as group:
        group.limit(3 * LIMIT)
        target = witness(spawn, "ballast", before=group.enter)
        dump = Dump(spawn, target.pid)
        assert command(target, "w", "written") == 2
        assert dump.method == COPY and dump.ask("sound")

        group.limit(2 * 88 * MIB + 8 * MIB)
        wait_until(lambda: is_left_alone(target.pid), "the copy to be given up")
        assert not dump.ask("sound") and "memory ran short" in dump.end()
        assert_untroubled(target)


def test_the_oom_killer_takes_only_the_copy_though_it_is_being_read(spawn):
    with new_cgroup() as group:
        group.limit(3 * LIMIT)
        target = witness(spawn, "ballast", before=group.enter)
        dump = Dump(spawn, target.pid)
        [copy] = children(target.pid)
        dump.process.send_signal(signal.SIGSTOP)
        os.waitpid(dump.process.pid, os.WUNTRACED)
        group.limit(LIMIT * 3 // 2)
        reader = spawn([sys.executable, "-c", READ_UNTIL_GONE, copy], **PIPES)
        assert reader.stdout.readline() == "reading\n"
        assert command(target, "w", "written") == 2
        dump.process.send_signal(signal.SIGCONT)
        assert not dump.ask("sound") and "was killed while it was read" in dump.end()
        assert_untroubled(target)


@pytest.mark.skipif(sanitized(), reason="the sanitizers need more memory than the limit leaves")
def test_memwatch_in_the_same_cgroup_gives_up_first(spawn):
    with new_cgroup() as group:
        group.limit(LIMIT)
        target = witness(spawn, "blocks", before=group.enter)
        done = run(*group.enter, MEMWATCH, "inspect", target.pid)
        assert done.returncode == 2 and "out of memory" in done.stderr
        assert_untroubled(target)


def test_a_process_that_waits_for_the_dump_is_let_go(spawn):
    """Without memory of its own to save the pages in, memwatch keeps the process stopped."""
    target = witness(spawn, "ballast", "seccomp")
    with new_cgroup() as group:
        group.limit(2 * LIMIT)
        for ending in ("end", signal.SIGINT, "victim"):
            dump = Dump(spawn, target.pid, before=group.enter)
            assert dump.method == STOPPED and states(target.pid) == {"t"}
            if ending == "victim":
                target.kill()
                assert target.wait(PATIENCE) == -signal.SIGKILL
                assert not dump.ask("sound") and "ended" in dump.end()
                break
            dump.end() if ending == "end" else dump.process.send_signal(ending)
            assert_untroubled(target)


def test_ctrl_c_lets_a_stopped_process_go(spawn):
    target = witness(spawn, "blocks", "seccomp")
    inspector = spawn([MEMWATCH, "inspect", target.pid], **PIPES)
    wait_until(lambda: states(target.pid) == {"t"} or inspector.poll() is not None, "the pause")
    inspector.send_signal(signal.SIGINT)
    assert inspector.wait(PATIENCE) == -signal.SIGINT
    assert is_left_alone(target.pid)
    assert_untroubled(target)


def test_near_the_limit_of_processes(spawn, public):
    if not ORDINARY:
        pytest.skip("needs a user with no other processes")
    user = ordinary_alone()
    target = witness(spawn, path=shutil.copy(WITNESS, public), **user,
                     preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NPROC, (8, 8)))
    assert_not_copied(inspect(target.pid, memwatch=public / "memwatch", **user), "limit of threads and processes")


def test_direct_io(spawn):
    try:
        fd = os.open(WITNESS, os.O_RDONLY | os.O_DIRECT)
    except OSError:
        pytest.skip("the file system has no O_DIRECT")
    target = witness(spawn, pass_fds=[fd])
    os.close(fd)
    assert_not_copied(inspect(target.pid), "devices write to its memory")


def test_a_thread_that_cannot_be_stopped(spawn):
    target = witness(spawn, "unstoppable")
    dump = Dump(spawn, target.pid)
    assert (dump.method, dump.threads) == (STOPPED, 4)
    tell(target, "v")
    assert hear(target, "woke")
    assert "could not be stopped" in dump.end()


def test_another_tracer(spawn):
    target = witness(spawn)
    spawn([MEMWATCH, "--exact", "-p", target.pid], **PIPES)
    wait_until(lambda: proc_status(target.pid)["TracerPid"] != "0", "the attach")
    report = inspect(target.pid)
    assert report["heap_contents"]["method"] == "running" and report["heap_contents"]["in_use"]
    assert "another tracer" in warning(report, "approximate")
    assert not children(target.pid)
    assert_untroubled(target)


def test_another_users_process(spawn, public):
    if not ORDINARY:
        pytest.skip("needs two users")
    done = run(public / "memwatch", "inspect", witness(spawn).pid, **ORDINARY)
    assert done.returncode == 2 and "belongs to another user" in done.stderr
