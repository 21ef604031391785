"""Tells when an attached memwatch has begun to sample page faults."""
import os
from pathlib import Path

from harness import proc_status, wait_until


def perf_events(pid):
    def is_perf(link):
        try:
            return "perf_event" in os.readlink(link)
        except FileNotFoundError:
            return False
    return sum(map(is_perf, Path(f"/proc/{pid}/fd").iterdir()))


def wait_for_sampling(watcher, threads):
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    wait_until(lambda: perf_events(watcher.pid) >= 2 * cpus * (threads + 1)
               and proc_status(watcher.pid)["State"].startswith("S"), "the sampling")
