"""The copies that --leaks scans after a detach do their processes no harm."""
import json
import os
import signal
import subprocess
from pathlib import Path

from cgroups import new_cgroup
from dump.dumping import children, is_left_alone
from harness import MEMWATCH, MIB, PATIENCE, PIPES, proc_status, wait_until
from leaks.fates import workload

TANGLE_BYTES = 72 * MIB


def tangle(spawn, *prefix, count=1):
    target = spawn([*prefix, workload("tangle"), *["two"] * (count - 1)], **PIPES)
    assert [target.stdout.readline() for _ in range(count)] == ["ready\n"] * count
    return target


def watch(spawn, *pids):
    """Returns when each process has allocated under the agent."""
    def naps(pid):
        return int(proc_status(pid)["voluntary_ctxt_switches"])

    watcher = spawn([MEMWATCH, "--leaks", "-f", "json", "--tree", "-p", pids[0]],
                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    for pid in pids:
        wait_until(lambda: "memwatch-agent" in Path(f"/proc/{pid}/maps").read_text(), "the agent")
        enough = naps(pid) + 200
        wait_until(lambda: naps(pid) > enough, "allocations")
    return watcher


def copies(*pids):
    return [child for pid in pids for child in children(pid) if child not in pids]


def stop_in_the_scan(watcher, *pids):
    watcher.send_signal(signal.SIGINT)
    wait_until(lambda: copies(*pids) and all(proc_status(pid)["TracerPid"] == "0" for pid in pids), "the scan")
    watcher.send_signal(signal.SIGSTOP)
    os.waitpid(watcher.pid, os.WUNTRACED)
    return copies(*pids)


def unscanned(watcher):
    watcher.send_signal(signal.SIGCONT)
    report = json.loads(watcher.communicate(timeout=PATIENCE)[0])
    return [warning["text"] for warning in report["warnings"] if warning["kind"] == "not-scanned"]


def test_an_exec_during_the_scan_leaves_no_zombie(spawn):
    target = tangle(spawn)
    watcher = watch(spawn, target.pid)
    assert stop_in_the_scan(watcher, target.pid)
    target.send_signal(signal.SIGUSR1)
    assert target.stdin.write("echo\n") and not target.stdin.flush() and target.stdout.readline() == "echo\n"
    assert not unscanned(watcher)
    assert is_left_alone(target.pid)


def test_the_copy_is_ended_when_memory_runs_short(spawn):
    with new_cgroup() as group:
        group.limit(4 * TANGLE_BYTES)
        target = tangle(spawn, *group.enter)
        watcher = watch(spawn, target.pid)
        assert stop_in_the_scan(watcher, target.pid)
        group.limit(TANGLE_BYTES + 4 * MIB)
        [text] = unscanned(watcher)
        assert "when memory runs short" in text
        assert is_left_alone(target.pid) and target.poll() is None


def test_room_for_one_copy_is_not_given_to_two(spawn):
    with new_cgroup() as group:
        group.limit(4 * TANGLE_BYTES)
        target = tangle(spawn, *group.enter, count=2)
        pids = [target.pid, *children(target.pid)]
        watcher = watch(spawn, *pids)
        assert len(stop_in_the_scan(watcher, *pids)) == 1
        assert not unscanned(watcher)
