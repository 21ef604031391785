"""Signals and job control reach a launched command as they would without memwatch."""
import os
import signal

import pytest
from harness import (MEMWATCH, MIB, PATIENCE, PIPES, facts, hear, held, load, memwatch, near,
                     proc_status, program, tell, wait_until)
from shell import Shell

BEHAVE = program("launch/behave")


def start_catcher(spawn):
    watcher = spawn([MEMWATCH, "-o", "/dev/null", "--", BEHAVE, "catcher"], start_new_session=True, **PIPES)
    return watcher, hear(watcher, "pid")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(number, send, spawn):
    watcher, _ = start_catcher(spawn)
    for _ in range(10):
        send(watcher.pid, number)
        assert hear(watcher, "caught") == number
        # This one takes the longer way, so a second copy of the first would come before it.
        os.kill(watcher.pid, signal.SIGUSR1)
        assert hear(watcher, "caught") == signal.SIGUSR1
    watcher.stdin.close()
    assert (watcher.stdout.read(), watcher.wait(PATIENCE)) == ("", 0)


@pytest.mark.parametrize("wake_command", [True, False])
def test_memwatch_stops_and_continues_with_the_command(wake_command, spawn):
    watcher, command = start_catcher(spawn)
    for _ in range(5):
        os.kill(command, signal.SIGSTOP)
        assert os.WSTOPSIG(os.waitpid(watcher.pid, os.WUNTRACED)[1]) == signal.SIGSTOP
        assert proc_status(command)["State"][0] in "tT"
        os.kill(command if wake_command else watcher.pid, signal.SIGCONT)
        tell(watcher, ".")
        hear(watcher, "alive")
        assert os.WIFCONTINUED(os.waitpid(watcher.pid, os.WCONTINUED)[1])
    watcher.stdin.close()
    assert watcher.wait(PATIENCE) == 0


def test_sigusr2_writes_a_snapshot_and_the_run_goes_on(spawn, tmp_path):
    path = tmp_path / "report.json"
    watcher = spawn([MEMWATCH, "-o", path, "--", program("launch/resident"), "in-steps"], **PIPES)
    hear(watcher, "pid")
    watcher.send_signal(signal.SIGUSR2)
    wait_until(path.exists, "the snapshot")
    assert held(load(path), "rss", "hold_base") == near(32 * MIB)
    assert held(load(path), "rss", "make_spike") == 0
    watcher.stdin.close()
    assert watcher.wait(PATIENCE) == 0
    assert held(load(path), "rss", "make_spike") == near(32 * MIB)


def test_a_key_in_the_terminal_runs_a_signal_handler_once(tmp_path):
    with Shell(tmp_path) as shell:
        shell.enter(f"{MEMWATCH} -- {BEHAVE} catcher")
        shell.await_text("pid ")
        shell.press("C-z")
        shell.await_text(f"caught {signal.SIGTSTP}")
        shell.press("C-c")
        shell.await_text(f"caught {signal.SIGINT}")
        shell.press("Enter")
        screen = shell.await_text("Peak memory")
        assert screen.count("caught") == 2 and "Stopped" not in screen
        assert shell.status() == 0


def test_a_job_stops_resumes_and_is_interrupted(tmp_path):
    with Shell(tmp_path) as shell:
        shell.enter(f"{MEMWATCH} -- sh -c 'echo ready$?; exec tr a-z A-Z'")
        shell.await_text("ready0")
        shell.press("C-z")
        shell.await_text("Stopped")
        assert shell.status() == 128 + signal.SIGTSTP
        shell.enter("fg")
        shell.enter("resumed")
        shell.await_text("RESUMED")
        shell.press("C-c")
        assert "SIGINT" in shell.await_text("Peak memory")
        assert shell.status() == 130


def test_a_background_job_that_reads_the_terminal_stops(tmp_path):
    with Shell(tmp_path) as shell:
        shell.enter(f"{MEMWATCH} -- head -n 1 & wait $!")
        assert shell.status() == 128 + signal.SIGTTIN
        shell.enter("fg")
        shell.enter("line")
        shell.await_text("Peak memory")
        assert shell.status() == 0


def test_a_burst_of_signals_to_the_group_is_not_doubled():
    done = memwatch("--", BEHAVE, "signal-group", start_new_session=True)
    assert facts(done.stdout) == {"caught": 200}


def test_a_command_that_makes_its_own_group_keeps_the_terminal(tmp_path):
    with Shell(tmp_path) as shell:
        shell.enter(f"{MEMWATCH} -- timeout {PATIENCE} sed -e 's/.*/got &/' -e q")
        shell.enter("line")
        assert "got line" in shell.await_text("Peak memory")
        assert shell.status() == 0
