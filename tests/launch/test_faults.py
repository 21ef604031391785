"""When memwatch's own world fails, the command runs on, and the message says what was lost."""
import json
import os
import pty
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import (MEMWATCH, MIB, ORDINARY, PATIENCE, PIPES, has_ended, hear, load, memwatch, proc_status, program,
                     rounds, run, sanitized, tell, wait_until)

BEHAVE = program("launch/behave")


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


@pytest.mark.parametrize("option", ["-o", "--log", "--record"])
def test_a_full_disk(option):
    done = memwatch(option, "/dev/full", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "ran\n")
    assert "/dev/full" in done.stderr and "No space left" in done.stderr
    assert memwatch(option, "/dev/full", "--", "sh", "-c", "exit 3").returncode == 3


def test_a_report_that_does_not_fit_leaves_the_earlier_one(tmp_path):
    path = tmp_path / "report.json"
    path.write_text("earlier")
    done = memwatch("-o", path, "true", preexec_fn=limited(resource.RLIMIT_FSIZE, 100))
    assert done.returncode == 125 and "report.json" in done.stderr
    assert path.read_text() == "earlier" and os.listdir(tmp_path) == ["report.json"]


@pytest.mark.parametrize("option", ["-o", "--log", "--record"])
def test_a_closed_pipe(option):
    reader, writer = os.pipe()
    os.close(reader)
    done = memwatch(option, f"/dev/fd/{writer}", "--", "echo", "ran", pass_fds=[writer])
    os.close(writer)
    assert (done.returncode, done.stdout) == (125, "ran\n") and "Broken pipe" in done.stderr


def test_a_full_pipe_that_is_not_blocking_gets_the_whole_report(spawn):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    assert os.write(writer, b" " * 4 * MIB) < 4 * MIB
    watcher = spawn([MEMWATCH, "-f", "json", "--", "true"], stderr=writer)
    os.close(writer)
    with pytest.raises(subprocess.TimeoutExpired):
        watcher.wait(1)
    with open(reader) as pipe:
        assert json.load(pipe)["complete"]
    assert watcher.wait(PATIENCE) == 0


@pytest.mark.skipif(not ORDINARY, reason="only root can make another user's file")
def test_a_file_that_only_its_owner_may_replace_is_refused_before_the_run():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1777)
        path = Path(folder, "report")
        path.write_text("earlier")
        path.chmod(0o666)
        done = run(shutil.copy(MEMWATCH, folder), "-o", path, "--", "echo", "ran", **ORDINARY)
        assert (done.returncode, done.stdout, path.read_text()) == (125, "", "earlier")
        assert "a new file" in done.stderr


def test_a_closed_terminal_hangs_up_the_command_and_the_report_is_written(spawn, tmp_path):
    master, slave = pty.openpty()

    def take_terminal():
        os.setsid()
        os.close(os.open(os.ttyname(slave), os.O_RDWR))

    watcher = spawn([MEMWATCH, "-o", tmp_path / "r.json", "--", BEHAVE, "catcher"],
                    preexec_fn=take_terminal, **{**PIPES, "stderr": slave})
    hear(watcher, "pid")
    os.close(master)
    os.close(slave)
    assert hear(watcher, "caught") == signal.SIGHUP
    watcher.stdin.close()
    assert watcher.wait(PATIENCE) == 0 and load(tmp_path / "r.json")["exit"]["status"] == 0


def test_a_log_that_nobody_reads_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    done = memwatch("--log", tmp_path / "pipe", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (125, "") and "nobody reads" in done.stderr


@pytest.mark.parametrize("daemon", ["", "exec 3<&0; cat <&3 >/dev/null 2>&1 &"], ids=["alone", "daemon"])
def test_a_report_that_nobody_reads_can_be_given_up(daemon, spawn, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    watcher = spawn([MEMWATCH, "-o", tmp_path / "pipe", "--", "sh", "-c", daemon + "echo pid $$"], **PIPES)
    command = hear(watcher, "pid")
    wait_until(lambda: has_ended(command), "the command's end")
    wait_until(lambda: watcher.terminate() or watcher.poll() is not None, "memwatch to give up")
    assert watcher.returncode == 125
    # A reader, at last, lets the tracer of the daemon come to its end.
    assert "Peak" in (tmp_path / "pipe").read_text() if daemon else "interrupted" in watcher.stderr.read()


@pytest.mark.parametrize("limit", range(5, 20, 2))
def test_few_descriptors(limit):
    if sanitized():
        pytest.skip("the sanitizers need descriptors of their own")
    done = memwatch("--", "/bin/sh", "-c", "/bin/true & " * 20 + "wait; echo ran",
                    preexec_fn=limited(resource.RLIMIT_NOFILE, limit))
    if done.stdout:
        assert (done.returncode, done.stdout) == (0, "ran\n") and "Peak memory" in done.stderr
    else:
        assert done.returncode == 125 and "ulimit" in done.stderr and limit < 15


@pytest.mark.parametrize("spare_bytes", [MIB * (4 - i) // 4 for i in range(rounds(5, 1))])
@pytest.mark.parametrize("own_status, status", [(0, 125), (6, 6)])
def test_memwatch_out_of_memory(own_status, status, spare_bytes, spawn, tmp_path):
    if sanitized():
        pytest.skip("AddressSanitizer cannot run under a limit on address space")
    path = tmp_path / "report"
    path.write_text("earlier")
    watcher = spawn([MEMWATCH, "-o", path, "--", BEHAVE, "many-stacks", rounds(10000, 5000), own_status], **PIPES)
    tracer = int(proc_status(hear(watcher, "pid"))["TracerPid"])
    size = int(proc_status(tracer)["VmSize"].split()[0]) * 1024
    resource.prlimit(tracer, resource.RLIMIT_AS, (size + spare_bytes, size + spare_bytes))
    tell(watcher, ".")
    hear(watcher, "done")
    assert watcher.wait(PATIENCE) == status
    assert watcher.stderr.read().count("out of memory") == 1 and path.read_text() == "earlier"


def test_memwatch_out_of_memory_altogether_says_so_once(spawn):
    if sanitized():
        pytest.skip("AddressSanitizer cannot run under a limit on address space")
    watcher = spawn([MEMWATCH, "--", BEHAVE, "many-stacks", rounds(30000, 3000), 0], **PIPES)
    tracer = int(proc_status(hear(watcher, "pid"))["TracerPid"])
    resource.prlimit(tracer, resource.RLIMIT_DATA, (1, 1))
    errors = watcher.communicate(".", timeout=PATIENCE)[1]
    assert watcher.returncode == 125 and errors.count("out of memory") == 1
