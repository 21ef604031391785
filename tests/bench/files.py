"""Recordings, and reading strace logs."""
import json
import random
import subprocess
from pathlib import Path

from bench.figures import Figure, mib, seconds
from bench.measure import (HEAPTRACK, PYTHON, SAME_MEMORY, STORM, TENFOLD, own_memory, race,
                           running, traced, wall_seconds)
from harness import MEMWATCH, MIB

MB = 1_000_000
LOG_BYTES = 200 * MB
PIPED_BYTES = 2000 * MB
MEMORY_MIB = 256 * MB / MIB
SLOT_BYTES = 1 << 16  # A whole number of pages of any size.


def bench_record(options):
    """Recording Python's heap and reading it back, beside heaptrack"""
    ours = Path("python.mw")
    times = race(options.rounds, {"recording": traced(PYTHON, "--heap", "--record", ours),
                                  "not recording": traced(PYTHON, "--heap")})
    yield Figure("Python, --heap --record: time added by recording",
                 100 * (times["recording"] / times["not recording"] - 1), "%", seconds(times),
                 at_most=15)
    wall_seconds(HEAPTRACK + PYTHON)
    theirs, = Path().glob("heaptrack.*")
    size, peer_size = ours.stat().st_size, theirs.stat().st_size
    yield Figure("Python, --heap --record: file size ÷ heaptrack's", size / peer_size, "×",
                 f"memwatch {size:,} bytes, heaptrack {peer_size:,}", at_most=2)
    times = race(options.rounds, {"report": [MEMWATCH, "report", ours],
                                  "heaptrack_print": ["heaptrack_print", theirs]})
    yield Figure("Python, report: time ÷ heaptrack_print's",
                 times["report"] / times["heaptrack_print"], "×", seconds(times), at_most=1)


def bench_long_recording(_options):
    """Memory for recording 50 million pairs and reading them back"""
    path = Path("storm.mw")
    writing = own_memory(traced([STORM, "malloc", 50_000_000], "--heap", "--record", path))
    reading = own_memory([MEMWATCH, "report", path])
    yield Figure("50 million pairs, recorded and reported: memory", max(writing, reading) / MIB,
                 "MiB", f"recording {mib(writing)}, report {mib(reading)}", at_most=MEMORY_MIB)


def log_block(live=2000, threads=4):
    """Lines as from `strace -f -o`, which map and later unmap; and the bytes that they map."""
    chance = random.Random(1)
    tids = range(100, 100 + threads)
    ranges = [(0x7f0000000000 + i * 16 * SLOT_BYTES, chance.randint(1, 16) * SLOT_BYTES)
              for i in range(live)]
    lines = []
    for start, size in chance.sample(ranges, live):
        tid, other = chance.sample(tids, 2)
        lines += [f"{tid}   mmap(NULL, {size}, PROT_NONE, MAP_PRIVATE|MAP_ANONYMOUS, -1, 0) = {start:#x}",
                  f"{tid}   mprotect({start:#x}, {SLOT_BYTES}, PROT_READ|PROT_WRITE) = 0",
                  f'{other}   read(3, "GET /index.html HTTP/1.1\\r\\nHost:"..., 4096) = 78']
    for start, size in chance.sample(ranges, live):
        tid, other = chance.sample(tids, 2)
        lines += [f"{tid}   munmap({start:#x}, {size} <unfinished ...>",
                  f"{other}   futex(0x55d0c8a4e040, FUTEX_WAKE_PRIVATE, 1) = 0",
                  f"{tid}   <... munmap resumed>)             = 0"]
    head = [f"{tids[0]}   clone(child_stack=0x7e0000000000, flags=CLONE_VM|CLONE_FS|CLONE_FILES|"
            f"CLONE_SIGHAND|CLONE_THREAD|CLONE_SYSVSEM) = {tid}" for tid in tids[1:]]
    head, block = ("".join(line + "\n" for line in part).encode() for part in (head, lines))
    return head, block, sum(size for _, size in ranges)


def bench_import(options):
    """Reading a large strace log, beside mawk"""
    head, block, peak = log_block()
    large, tenth, report = Path("large.log"), Path("tenth.log"), Path("log.json")
    for path, size in {large: LOG_BYTES, tenth: LOG_BYTES // 10}.items():
        path.write_bytes(head + block * (size // len(block)))
    times = race(options.rounds, {"memwatch": [MEMWATCH, "report", large],
                                  "mawk": ["mawk", "{n+=NF}", large],
                                  "a tenth": [MEMWATCH, "report", tenth]})
    yield Figure("strace log of 200 MB: time ÷ mawk's", times["memwatch"] / times["mawk"], "×",
                 seconds(times, "memwatch", "mawk"), at_most=3, goal=1)
    yield Figure("strace log: time for ten times the lines", times["memwatch"] / times["a tenth"],
                 "×", seconds(times, "memwatch", "a tenth"), at_most=TENFOLD)
    Path("block.log").write_bytes(large.read_bytes()[len(head):])
    memory = []
    for repeats in (0, PIPED_BYTES // LOG_BYTES - 1):
        with running(["cat", large, *["block.log"] * repeats], stdout=subprocess.PIPE) as feeder:
            memory.append(own_memory([MEMWATCH, "report", "-o", report, "-"], stdin=feeder.stdout))
        assert json.loads(report.read_text())["totals"]["mapped"]["peak"] == peak
    yield Figure("strace log of 2 GB from a pipe: memory", memory[1] / MIB, "MiB",
                 "2,000 live mappings", at_most=MEMORY_MIB)
    yield Figure("strace log: memory for ten times the lines", memory[1] / memory[0], "×",
                 f"{mib(memory[0])}, then {mib(memory[1])}", at_most=SAME_MEMORY)
