"""--heap -p: the target runs on, however and whenever memwatch ends."""
import json
import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import (EMULATED, MEMWATCH, NOBODY, PATIENCE, PIPES, facts, hear, held, need, proc_status,
                     program, rounds, wait_until, warning_kinds)


def start_server(spawn, *args, path=program("heap/server"), **options):
    server = spawn([path, *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                   **options)
    server.leak_bytes = facts(server.stdout.readline())["ready"]
    return server


def tell(server, letter):
    server.stdin.write(letter)
    server.stdin.flush()
    return facts(server.stdout.readline())["rounds"]


def finish(server):
    output = server.communicate(timeout=PATIENCE)[0]
    assert server.returncode == 0
    assert facts(output) == ({} if "idle" in server.args else {"signals_lost": 0})


def maps(pid):
    return Path(f"/proc/{pid}/maps").read_text()


def code(pid):
    """What the process has as the code of its files."""
    ranges = [line.split()[0].split("-") for line in maps(pid).splitlines()
              if " r-xp " in line and " /" in line]
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return [os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
                for start, end in ranges]


def agent_inodes(pid):
    return {line.split()[4] for line in maps(pid).splitlines() if "memwatch-agent" in line}


def launch_memwatch(spawn, pid, *args):
    # In an orphaned process group, as the tests' own may be, SIGTSTP stops nothing.
    return spawn([MEMWATCH, "--heap", "-f", "json", *args, "-p", pid], stdin=subprocess.DEVNULL,
                 stdout=subprocess.PIPE, preexec_fn=os.setpgrp)


def attach(spawn, pid, *args):
    """Returns when the agent has new memory, which is while every thread is stopped."""
    before = agent_inodes(pid)
    watcher = launch_memwatch(spawn, pid, *args)
    wait_until(lambda: agent_inodes(pid) - before or watcher.poll() is not None, "the agent")
    return watcher


def detach(watcher):
    watcher.send_signal(signal.SIGINT)
    output = watcher.communicate(timeout=PATIENCE)[0]
    assert watcher.returncode == 0
    return json.loads(output)


def assert_left_alone(pid):
    def is_free():
        statuses = [proc_status(pid, tid) for tid in os.listdir(f"/proc/{pid}/task")]
        assert not any(status["State"][0] in "TZ" for status in statuses)
        return all(status["TracerPid"] == "0" and status["State"][0] != "t" for status in statuses)

    wait_until(is_free, "the target to be untraced")


def cycle(spawn, pid, count, signals, check):
    """Ends memwatch at random moments, most of them around its work on the target."""
    dice = random.Random(count)
    started = time.monotonic()
    watcher = attach(spawn, pid)
    setup_seconds = time.monotonic() - started
    detach(watcher)
    for _ in range(count):
        watcher = launch_memwatch(spawn, pid)
        time.sleep(dice.uniform(0, 1.5 * min(setup_seconds, 3 if EMULATED else 0.1)))
        for number in dice.choice(signals):
            watcher.send_signal(number)
            time.sleep(dice.uniform(0, 0.002))
        watcher.communicate(timeout=PATIENCE)
        assert_left_alone(pid)
        check()


def test_jumps_that_must_stay_are_reported_and_the_next_attach_takes_them_out(spawn):
    server = start_server(spawn, "idle")
    original = code(server.pid)
    watcher = attach(spawn, server.pid)
    tell(server, "v")
    assert "agent-left" in warning_kinds(detach(watcher))
    tell(server, ".")
    assert code(server.pid) != original
    assert "agent-left" not in warning_kinds(detach(attach(spawn, server.pid)))
    assert code(server.pid) == original
    finish(server)


def test_jumps_that_stay_only_over_a_ctrl_z_are_not_reported(spawn):
    server = start_server(spawn, "idle")
    original = code(server.pid)
    watcher = attach(spawn, server.pid)
    tell(server, "v")
    watcher.send_signal(signal.SIGTSTP)
    time.sleep(2)  # Longer than memwatch waits for a thread to stop.
    tell(server, ".")
    wait_until(lambda: proc_status(watcher.pid)["State"][0] == "T", "memwatch to stop")
    before = agent_inodes(server.pid)
    watcher.send_signal(signal.SIGCONT)
    wait_until(lambda: agent_inodes(server.pid) - before, "the agent's new memory")
    assert "agent-left" not in warning_kinds(detach(watcher))
    assert code(server.pid) == original
    finish(server)


@pytest.mark.parametrize("mode", ["--exact", "--light"])
def test_sees_what_comes_after_the_attach(spawn, mode):
    server = start_server(spawn)
    tell(server, "l")
    watcher = attach(spawn, server.pid, mode)
    for letter in "lfll":
        tell(server, letter)
    report = detach(watcher)
    assert held(report, "heap", "leak", "end") == 3 * server.leak_bytes
    assert not warning_kinds(report) & {"unknown-free", "double-free", "already-live", "no-heap"}
    assert held(report, "heap", "work", "end") <= 3 * 64 * 1032
    finish(server)


def test_a_detach_restores_the_code_and_the_next_attach_adds_nothing(spawn):
    server = start_server(spawn, "idle")
    before, descriptors = code(server.pid), os.listdir(f"/proc/{server.pid}/fd")
    layouts = set()
    for ending in (signal.SIGINT, signal.SIGKILL, signal.SIGKILL, signal.SIGINT):
        watcher = attach(spawn, server.pid)
        tell(server, "l")
        assert code(server.pid) != before
        assert os.listdir(f"/proc/{server.pid}/fd") == descriptors
        if ending == signal.SIGINT:
            assert held(detach(watcher), "heap", "leak", "end") == server.leak_bytes
            assert code(server.pid) == before
        watcher.kill()
        watcher.wait()
        layouts.add(tuple(line.split()[0] for line in maps(server.pid).splitlines()
                          if "[heap]" not in line))
    assert len(layouts) == 1
    finish(server)


def test_a_stopped_process_stays_stopped(spawn):
    server = start_server(spawn, "idle")
    server.send_signal(signal.SIGSTOP)
    wait_until(lambda: proc_status(server.pid)["State"][0] == "T", "the stop")
    detach(attach(spawn, server.pid))
    wait_until(lambda: proc_status(server.pid)["State"][0] == "T", "the stop")
    watcher = attach(spawn, server.pid)
    server.send_signal(signal.SIGCONT)
    tell(server, "l")
    assert held(detach(watcher), "heap", "leak", "end") == server.leak_bytes
    finish(server)


def test_the_target_runs_while_memwatch_is_suspended(spawn):
    server = start_server(spawn)
    watcher = attach(spawn, server.pid)
    tell(server, "l")
    inodes = agent_inodes(server.pid)
    watcher.send_signal(signal.SIGTSTP)
    wait_until(lambda: proc_status(watcher.pid)["State"][0] == "T", "memwatch to stop")
    before = tell(server, "l")
    wait_until(lambda: tell(server, "x") > before + 1000, "more calls than the rings hold")
    watcher.send_signal(signal.SIGCONT)
    wait_until(lambda: agent_inodes(server.pid) - inodes, "the agent")
    tell(server, "l")
    report = detach(watcher)
    assert held(report, "heap", "leak", "end") == 2 * server.leak_bytes
    assert report["totals"]["heap"]["estimate"]
    finish(server)


@pytest.mark.parametrize("signals", [
    [[signal.SIGINT]], [[signal.SIGKILL], [signal.SIGINT, signal.SIGKILL]]], ids=["int", "kill"])
def test_the_target_works_on_when_memwatch_ends_at_random_moments(spawn, signals):
    server = start_server(spawn)
    descriptors = os.listdir(f"/proc/{server.pid}/fd")

    def makes_progress():
        before = tell(server, "x")
        wait_until(lambda: tell(server, "x") > before + 3, "the workers")
        wait_until(lambda: os.listdir(f"/proc/{server.pid}/fd") == descriptors, "the descriptors")

    cycle(spawn, server.pid, rounds(100, 8), signals, makes_progress)
    finish(server)


def test_redis_under_load(spawn, tmp_path):
    path = tmp_path / "redis.sock"
    server = spawn([need("redis-server"), "--port", "0", "--unixsocket", path, "--save", "",
                    "--dir", tmp_path], stdout=subprocess.DEVNULL)
    wait_until(path.exists, "redis")
    load = spawn([need("redis-benchmark"), "-s", path, "-t", "set", "-r", "10000", "-c", "4", "-l",
                  "-q"], stdout=subprocess.DEVNULL)
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(PATIENCE)
        wait_until(lambda: client.connect_ex(str(path)) == 0, "redis")
        counts = iter(range(1, 1000))

        def answers():
            client.sendall(b"INCR rounds\r\n")
            assert client.recv(100) == b":%d\r\n" % next(counts)

        cycle(spawn, server.pid, rounds(200, 8), [[signal.SIGINT], [signal.SIGKILL]], answers)
        watcher = attach(spawn, server.pid)
        client.sendall(b"SETRANGE big 5000000 x\r\n")
        assert client.recv(100) == b":5000001\r\n"
        assert held(detach(watcher), "heap", "setrangeCommand", "end") > 5_000_000
    assert load.poll() is None
    assert len(agent_inodes(server.pid)) <= 10


def test_root_gives_another_users_process_nothing(spawn):
    if os.geteuid():
        pytest.skip("becoming another user takes root")
    with open(program("heap/server"), "rb") as binary:
        server = start_server(spawn, "idle", path=f"/proc/self/fd/{binary.fileno()}",
                              pass_fds=[binary.fileno()], user=NOBODY, group=NOBODY,
                              extra_groups=[], cwd="/")

    def rights():
        status = proc_status(server.pid)
        return ([status[key] for key in ("Uid", "Gid", "CapEff", "CapPrm", "Seccomp")],
                os.listdir(f"/proc/{server.pid}/fd"))

    before, old_maps = rights(), maps(server.pid)
    watcher = attach(spawn, server.pid)
    tell(server, "l")
    assert rights() == before
    # The one file that it has gained is its own.
    [line] = [line for line in maps(server.pid).splitlines()
              if " /" in line and line.split()[-1] not in old_maps.split() or "agent" in line]
    assert os.stat(f"/proc/{server.pid}/map_files/{line.split()[0]}").st_uid == NOBODY
    assert held(detach(watcher), "heap", "leak", "end") == server.leak_bytes
    finish(server)


CROWDED = """
import ctypes, mmap, sys
libc = ctypes.CDLL("libc.so.6")
libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long]
FLAGS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
libc.mmap(None, 3 << 30, 0, FLAGS, -1, 0)
lines = open("/proc/self/maps").read().splitlines()
ranges = [[int(edge, 16) for edge in line.split()[0].split("-")] for line in lines]
malloc = ctypes.cast(libc.malloc, ctypes.c_void_p).value
for (_, start), (end, _), line in zip(ranges, ranges[1:], lines[1:]):
    if start < end and abs(end - malloc) < 3 << 30 and "[stack]" not in line:
        libc.mmap(start, end - start, 0, FLAGS, -1, 0)
print("ready 0", flush=True)
for _ in sys.stdin:
    libc.malloc(54321)
    print("rounds 1", flush=True)
"""


def test_with_no_gap_among_the_libraries_and_below_them(spawn):
    """A JVM's reservations often leave none within reach of a jump."""
    target = spawn([need("python3"), "-c", CROWDED], **PIPES)
    hear(target, "ready")
    watcher = attach(spawn, target.pid)
    tell(target, "\n")
    report = detach(watcher)
    assert "no-heap" not in warning_kinds(report)
    assert report["totals"]["heap"]["end"] >= 54321
