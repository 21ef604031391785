"""However an attach ends, the target is not left stopped, traced, filtered or short of a signal."""
import os
import random
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from attaching import (Watch, ask, assert_ends_well, assert_free, assert_working, is_traced, start,
                       thread_statuses)
from harness import MEMWATCH, MIB, held, load, proc_status, rounds, wait_until, warning_kinds
from shell import Shell

PACES = [["--exact"], [], ["--exact", "--no-touched"]]


@contextmanager
def meanwhile(action):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def attach_often(spawn, folder, target, count):
    """Attaches and interrupts at random moments; yields each report."""
    chance = random.Random(count)
    for _ in range(count):
        watcher = Watch(spawn, folder / "report.json", *chance.choice(PACES), "-p", target.pid)
        time.sleep(chance.uniform(0, 0.04))
        yield watcher.end()


@pytest.mark.parametrize("scenario, count", [("spawner", 50), ("busy", 100), ("threader", 100)],
                         ids=["b02_vfork", "b07_allocator", "b09_short_threads"])
def test_attaching_over_and_over(scenario, count, spawn, tmp_path):
    target = start(spawn, scenario)
    for report in attach_often(spawn, tmp_path, target, rounds(count, 8)):
        assert report["totals"]["rss"]["end"] > 0
        assert_free(target.pid)
    assert_working(target)
    assert_ends_well(target)


def test_sigkill_at_random_moments_loses_no_signal(spawn):
    target = start(spawn, "counter")
    chance = random.Random(1)
    sent = []

    def send():
        for _ in range(5):
            os.kill(target.pid, signal.SIGRTMIN)
            sent.append(1)
        # Past the limit on queued signals, the kernel itself would merge them.
        wait_until(lambda: int(proc_status(target.pid)["SigQ"].split("/")[0]) < 500, "the queue to drain")

    with meanwhile(send):
        for _ in range(rounds(200, 15)):
            watcher = spawn([MEMWATCH, "--exact", "-o", "/dev/null", "-p", target.pid])
            if chance.random() < 0.8:
                wait_until(lambda: is_traced(target.pid), "the attach")
            time.sleep(chance.uniform(0, 0.01))
            watcher.kill()
            assert watcher.wait() == -signal.SIGKILL
            assert_free(target.pid)
    wait_until(lambda: ask(target, "s", "signals") >= len(sent), "every signal to be counted")
    assert ask(target, "s", "signals") == len(sent) > 100
    assert_ends_well(target)


def cpu_ticks(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()[11:13]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_b08_a_stopped_process_stays_stopped(ending, spawn, tmp_path):
    target = start(spawn, "busy")
    target.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    ticks = cpu_ticks(target.pid)
    watcher = Watch(spawn, tmp_path / "report.json", "--exact", "-p", target.pid)
    for _ in range(5):
        watcher.snapshot()
    assert is_traced(target.pid)
    watcher.process.send_signal(ending)
    watcher.process.wait()
    wait_until(lambda: all(status["State"][0] == "T" for status in thread_statuses(target.pid)), "the stop")
    assert cpu_ticks(target.pid) == ticks
    target.send_signal(signal.SIGCONT)
    assert_working(target)


def test_b08_job_control_works_while_attached(spawn, tmp_path):
    target = start(spawn, "busy")
    watcher = Watch(spawn, tmp_path / "report.json", "--exact", "-p", target.pid)
    watcher.snapshot()
    for _ in range(5):
        target.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
        target.send_signal(signal.SIGCONT)
        assert_working(target)
    watcher.end()


def test_b08_stopped_and_continued_all_the_time(spawn, tmp_path):
    target = start(spawn, "busy")

    def flicker():
        for number in (signal.SIGSTOP, signal.SIGCONT):
            target.send_signal(number)
            time.sleep(0.002)

    with meanwhile(flicker):
        for _ in attach_often(spawn, tmp_path, target, rounds(30, 5)):
            assert not is_traced(target.pid)
    assert_working(target)
    assert_free(target.pid)
    assert_ends_well(target)


@pytest.mark.parametrize("view", ["--top", "--no-top"])
def test_c01_the_target_runs_on_during_ctrl_z(view, spawn, tmp_path):
    target = start(spawn, "busy")
    with Shell(tmp_path) as shell:
        shell.enter(f"{MEMWATCH} --exact {view} -o {tmp_path}/r.json -p {target.pid}")
        wait_until(lambda: is_traced(target.pid), "the attach")
        shell.press("C-z")
        shell.await_text("Stopped")
        assert_free(target.pid)
        assert_working(target)
        ask(target, "m")
        shell.enter("fg")
        wait_until(lambda: is_traced(target.pid), "the second attach")
        shell.press("C-c")
        wait_until((tmp_path / "r.json").exists, "the report")
        assert shell.status() == 0
    report = load(tmp_path / "r.json")
    assert "gap" in warning_kinds(report)
    assert held(report, "mapped", "[not traced]", "total") >= 8 * MIB
    assert_ends_well(target)
