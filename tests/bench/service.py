"""What it costs to watch a large service."""
import signal
import subprocess
import time
from pathlib import Path

from bench.figures import Figure, mib
from bench.measure import running
from harness import MEMWATCH, MIB, load, program, warning_kinds

WORKERS, SHARED_MIB, OWN_MIB = 100, 192, 80
SETTLE_SECONDS, WATCHED_SECONDS = 3, 20


def cpu_seconds(pid):
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def watch(state, pid):
    path = Path(f"{state}.json")
    with running([MEMWATCH, "-o", path, "--tree", "-p", pid]) as watcher:
        time.sleep(SETTLE_SECONDS)
        start = cpu_seconds(watcher.pid)
        time.sleep(WATCHED_SECONDS)
        used = cpu_seconds(watcher.pid) - start
        watcher.send_signal(signal.SIGINT)
    report = load(path)
    size = report["totals"]["footprint"]["peak"]
    assert abs(size / MIB / (SHARED_MIB + WORKERS * OWN_MIB) - 1) < 0.03, "wrong footprint"
    return Figure(f"{WORKERS} {state} workers with 8 GiB: share of a core", 100 * used / WATCHED_SECONDS,
                  "%", f"{used:.2f} s in {WATCHED_SECONDS} s, after {start:.2f} s to start; {mib(size)}; "
                  f"warnings: {', '.join(sorted(warning_kinds(report))) or 'none'}", at_most=3)


def bench_workers(options):
    """100 workers with 8 GiB, idle and serving"""
    with running([program("bench/workers"), WORKERS, SHARED_MIB, OWN_MIB],
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
        for _ in range(WORKERS):
            assert master.stdout.readline() == b"ready\n"
        yield watch("idle", master.pid)
        master.stdin.write(b"g")
        master.stdin.flush()
        yield watch("busy", master.pid)
        master.stdin.close()
