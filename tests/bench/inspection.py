"""What `memwatch inspect` costs, beside a core dump of the same process."""
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from bench.figures import Figure, mib, seconds
from bench.measure import TENFOLD, own_memory, running, wall_seconds
from harness import MEMWATCH, program, tell

REPORT = Path("inspection.json")


@contextmanager
def accounts(millions):
    with running([program("bench/accounts"), millions], stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, encoding="utf-8") as process:
        assert process.stdout.readline() == "ready\n", "the workload did not start"
        yield process
        process.stdin.close()


def longest_pause(process):
    """Since the last call, as the workload itself saw it."""
    tell(process, "?")
    return float(process.stdout.readline())


def inspect_command(process):
    return [MEMWATCH, "inspect", "-f", "json", "-o", REPORT, process.pid]


def gcore_seconds(process):
    elapsed = wall_seconds(["gcore", "-o", "core", process.pid])
    Path(f"core.{process.pid}").unlink()
    return elapsed


def one_round(process):
    gcore = gcore_seconds(process)
    longest_pause(process)
    return {"gcore": gcore, "inspect": wall_seconds(inspect_command(process)),
            "pause": longest_pause(process)}


def bench_inspect(options):
    """memwatch inspect on ten million blocks, beside gcore"""
    with accounts(1) as process:
        small = min(wall_seconds(inspect_command(process)) for _ in range(options.rounds))
    with accounts(10) as process:
        rounds = [one_round(process) for _ in range(options.rounds)]
        peak = own_memory(inspect_command(process))
    times = {name: min(one[name] for one in rounds) for name in rounds[0]}
    heap = json.loads(REPORT.read_text())["heap_contents"]
    assert heap["owners"][0]["name"] == "accounts" and heap["owners"][0]["count"] > 10_000_000, \
        "the answer is wrong"

    yield Figure("inspect: the target's pause ÷ gcore's time", times["pause"] / times["gcore"], "×",
                 seconds(times, "pause", "gcore"), at_most=0.1)
    yield Figure("inspect: the pause for each GiB", times["pause"] * 1e3 / (heap["in_use"] / (1 << 30)),
                 "ms", f"{seconds(times, 'pause')}, {mib(heap['in_use'])} in use")
    yield Figure("inspect: the whole answer ÷ gcore's time", times["inspect"] / times["gcore"], "×",
                 seconds(times, "inspect", "gcore"), at_most=2, goal=1)
    yield Figure("inspect: own memory for each block", peak / heap["count"], "B",
                 f"{mib(peak)} for {heap['count']:,} blocks", at_most=48)
    yield Figure("inspect: time for ten times the blocks", times["inspect"] / small, "×",
                 seconds({"1 M": small, "10 M": times["inspect"]}), at_most=TENFOLD)
