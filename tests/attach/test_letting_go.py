"""However an attach ends, the target is not left stopped, traced, filtered or short of a signal."""
import os
import random
import select
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from attaching import (Watch, ask, assert_ends_well, assert_free, assert_working, is_traced, start,
                       thread_statuses)
from harness import (MEMWATCH, MIB, PIPES, hear, held, load, need, proc_status, rounds, run, tell,
                     wait_until, warning_kinds)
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
                         ids=["vfork", "allocator", "short_threads"])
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


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_process_stays_stopped(ending, spawn, tmp_path):
    target = start(spawn, "busy")
    target.send_signal(signal.SIGSTOP)
    os.waitpid(target.pid, os.WUNTRACED)
    tell(target, "p")
    watcher = Watch(spawn, tmp_path / "report.json", "--exact", "-p", target.pid)
    for _ in range(5):
        watcher.snapshot()
    assert is_traced(target.pid)
    watcher.process.send_signal(ending)
    watcher.process.wait()
    wait_until(lambda: all(status["State"][0] == "T" for status in thread_statuses(target.pid)), "the stop")
    assert not select.select([target.stdout], [], [], 0)[0], "it has run"
    target.send_signal(signal.SIGCONT)
    hear(target, "progress")
    assert_working(target)


def test_job_control_works_while_attached(spawn, tmp_path):
    target = start(spawn, "busy")
    watcher = Watch(spawn, tmp_path / "report.json", "--exact", "-p", target.pid)
    watcher.snapshot()
    for _ in range(5):
        target.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(target.pid, os.WUNTRACED)[1])
        target.send_signal(signal.SIGCONT)
        assert_working(target)
    watcher.end()


def test_a_target_that_is_stopped_and_continued_all_the_time_is_let_go(spawn, tmp_path):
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
def test_the_target_runs_on_during_ctrl_z(view, spawn, tmp_path):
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


@pytest.mark.parametrize("ending", [signal.SIGTSTP, signal.SIGINT])
def test_a_thread_in_uninterruptible_sleep_is_let_go_when_it_wakes(ending, spawn, tmp_path):
    target = start(spawn, "vforker")
    os.mkfifo(tmp_path / "unread")
    watcher = spawn([MEMWATCH, "--exact", "-o", tmp_path / "unread", "-p", target.pid], preexec_fn=os.setpgrp)
    wait_until(lambda: is_traced(target.pid), "the attach")
    watcher.send_signal(ending)
    time.sleep(1)  # Longer than memwatch waits at first; it may be any time.
    ask(target, ".", "pid")
    wait_until(lambda: not is_traced(target.pid), "the detach")
    ask(target, "m")


def test_a_stopped_child_of_memwatchs_own_holds_nobody_up(spawn):
    target = start(spawn, "busy")
    watcher = spawn(["sh", "-c", f"sleep 600 & echo child $!; exec {MEMWATCH} --exact -p {target.pid}"], **PIPES)
    child = hear(watcher, "child")
    try:
        wait_until(lambda: is_traced(target.pid), "the attach")
        os.kill(child, signal.SIGSTOP)
        wait_until(lambda: proc_status(child)["State"][0] == "T", "the stop")
        assert_working(target)
    finally:
        os.kill(child, signal.SIGKILL)


REUSE = """
until_state() { until grep -q "$2" /proc/$1/status; do sleep 0.01; done; }
sleep 600 & target=$!
set -m
"$0" --exact --no-touched -o /dev/null -p $target & watcher=$!
set +m
until_state $target "TracerPid:.$watcher"
kill -TSTP $watcher
until_state $watcher 'State:.T'
kill $target
wait $target
sleep 0.05  # A process's start is known only to a tick of the clock.
echo $((target - 1)) > /proc/sys/kernel/ns_last_pid || exit 77
sleep 600 & [ $! = $target ] || exit 99
kill -CONT $watcher
while [ -e /proc/$watcher ]; do grep -q 'TracerPid:.0' /proc/$target/status || exit 1; sleep 0.01; done
"""


def test_a_pid_that_is_used_again_during_ctrl_z_is_left_alone():
    """All of it happens in a pid namespace of its own."""
    unshare = [need("unshare"), "--user", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
    done = run(*unshare, "bash", "-c", REUSE, MEMWATCH)
    if done.returncode == 77 or done.stderr.startswith("unshare:"):
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
