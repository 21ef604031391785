"""Ordinary work that is hard on a tracer: many small stops, processes or threads."""
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench.attach import attached, longest_pause
from bench.figures import Figure, seconds
from bench.measure import (HEAPTRACK, STRACE, cpu_seconds, own_memory, race, running, timed_facts,
                           traced)
from harness import MEMWATCH, MIB, SOURCE, facts, hear, held, load, program, sites, trace

ARENA_THREADS, ARENA_BLOCKS, ARENA_BLOCK_BYTES = 8, 24_000, 1040
SHORT_PROCESSES = 1000
FORKS, CHILD_BYTES = 100, 7777
SLEEPERS, PAIRS = 5000, 3000
ATTACH_SECONDS, SERVE_SECONDS = 2, 1.5
LONG_ROUNDS = 3  # At most, for work of which one round takes several seconds.


def bench_arenas(options):
    """Threads that open their malloc arenas a page at a time"""
    command, calls = [program("bench/arena_turns")], ARENA_THREADS * ARENA_BLOCKS
    report, _ = trace("--", *command)
    assert held(report, "writable", "[malloc arenas]") >= calls * ARENA_BLOCK_BYTES, "arenas were missed"
    report, _ = trace("--heap", "--", *command)
    assert sum(site["count"] for site in sites(report, "heap", "pool_thread")) >= calls, "calls were lost"
    times = race(options.rounds, {"memwatch": traced(command), "--heap": traced(command, "--heap"),
                                  "heaptrack": HEAPTRACK + command, "untraced": command})
    yield Figure("Thread arenas: time ÷ untraced", times["memwatch"] / times["untraced"], "×",
                 seconds(times, "memwatch", "untraced"), at_most=1.5, goal=1.1)
    yield Figure("Thread arenas, --heap: time ÷ heaptrack's", times["--heap"] / times["heaptrack"],
                 "×", seconds(times, "--heap", "heaptrack", "untraced"), at_most=1)


def bench_short_processes(options):
    """A shell loop of 1,000 /bin/true, beside strace without stacks"""
    command = ["sh", "-c", f"i=0; while [ $i -lt {SHORT_PROCESSES} ]; do /bin/true; i=$((i+1)); done"]
    for mode in ([], ["--heap"]):
        report, _ = trace(*mode, "--", *command)
        seen = sum(site["count"] for site in sites(report, "mapped"))
        assert seen >= 10 * SHORT_PROCESSES, f"memwatch saw only {seen} mappings"
    times = race(options.rounds, {"memwatch": traced(command), "--heap": traced(command, "--heap"),
                                  "strace": STRACE + command, "untraced": command})
    yield Figure("Short processes: time ÷ strace's without stacks", times["memwatch"] / times["strace"],
                 "×", seconds(times, "memwatch", "strace", "untraced"), at_most=1, goal=0.7)
    yield Figure("Short processes, --heap: time ÷ strace's without stacks",
                 times["--heap"] / times["strace"], "×",
                 seconds(times, "--heap", "strace", "untraced"), at_most=1.5, goal=1)


@contextmanager
def busy_loops(count):
    with ExitStack() as stack:
        for _ in range(count):
            loop = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(loop.kill)
        yield


def fork_seconds(command):
    """A run that gave up early counts in proportion."""
    elapsed, said = timed_facts(command)
    return elapsed * FORKS / said["children"]


def pair_seconds(command):
    """The threads' time for a million frees and allocations."""
    said = timed_facts(command)[1]
    return said["ns"] / said["pairs"] / 1e3


def bench_forks(options):
    """--heap on a program that forks while eight threads allocate"""
    command = [program("bench/busy_forks"), 8]
    report, done = trace("--heap", "--", *command)
    assert held(report, "heap", "allocate_in_child", at="total") == \
        facts(done.stdout)["children"] * CHILD_BYTES, "the children's blocks were lost"
    contenders = {"--heap": traced(command, "--heap"), "untraced": command}
    for name, loops in {"Busy forks": 0, "Busy forks beside two busy loops": 2}.items():
        with busy_loops(loops):
            times, pairs = (race(options.rounds, contenders, measure) for measure in (fork_seconds, pair_seconds))
        yield Figure(f"{name}, --heap: time ÷ untraced", times["--heap"] / times["untraced"], "×",
                     seconds(times), at_most=3, goal=1.5)
        yield Figure(f"{name}, --heap: the threads' time for a call ÷ untraced",
                     pairs["--heap"] / pairs["untraced"], "×", f"a million pairs: {seconds(pairs)}")


def bench_sleepers(options):
    """A stop beside 5,000 sleeping threads"""
    def pairs(threads):
        return [program("bench/sleepers"), threads, "pairs", PAIRS]

    report, _ = trace("--", *pairs(SLEEPERS))
    assert sum(site["count"] for site in sites(report, "mapped", "map_pair")) == PAIRS, "calls were lost"
    times = race(options.rounds, {"5,000 threads": traced(pairs(SLEEPERS)), "none": traced(pairs(0))},
                 lambda command: timed_facts(command)[1]["ns"] / 1e9)
    yield Figure("A stop beside 5,000 sleeping threads ÷ one beside none",
                 times["5,000 threads"] / times["none"], "×", f"{PAIRS:,} pairs: {seconds(times)}",
                 at_most=1.5, goal=1)


def request_seconds(server):
    def progress():
        server.send_signal(signal.SIGUSR1)
        return hear(server, "served"), hear(server, "ns")

    first, start_ns = progress()
    time.sleep(SERVE_SECONDS)
    last, end_ns = progress()
    return (end_ns - start_ns) / (last - first) / 1e9


def bench_attach_threads(options):
    """An attach to 5,000 threads: the pause, and what the target loses afterwards"""
    rounds = min(options.rounds, LONG_ROUNDS)
    yield longest_pause("Attach to 5,000 threads: longest pause", rounds, ("pause", SLEEPERS, 0))
    yield longest_pause("Attach to 5,000 threads, --heap: longest pause", rounds,
                        ("pause", SLEEPERS, 0), "--heap", at_most=250)
    with running([program("bench/sleepers"), SLEEPERS, "serve"], stdout=subprocess.PIPE,
                 text=True) as server:
        def serve(watched):
            with ExitStack() as stack:
                if watched:
                    stack.enter_context(attached([MEMWATCH, "--no-top"], server.pid, ATTACH_SECONDS))
                return request_seconds(server)

        server.stdout.readline()
        times = race(rounds, {"alone": False, "attached": True}, serve)
        server.terminate()
    yield Figure("Attached to 5,000 threads: time that the target loses",
                 100 * (times["attached"] - times["alone"]) / times["attached"], "%",
                 f"a request takes {1e6 * times['attached']:.0f} µs, and {1e6 * times['alone']:.0f} µs alone",
                 at_most=2)


def bench_configure(options):
    """This project's ./configure"""
    command, modes = [SOURCE / "configure", "--quiet"], {"memwatch": [], "--heap": ["--heap"]}
    memory = {}
    for name, mode in modes.items():
        memory[name] = own_memory(traced(command, *mode, "-o", "report.json"))
        assert held(load("report.json"), "heap" if mode else "mapped", at="total") >= 100 * MIB and \
            Path("config.status").exists(), "the compilers were missed"
    times = race(min(options.rounds, 2), {"untraced": command, **{
        name: traced(command, *mode) for name, mode in modes.items()}}, cpu_seconds)
    for name, title in {"memwatch": "./configure", "--heap": "./configure, --heap"}.items():
        yield Figure(f"{title}: CPU time ÷ untraced", times[name] / times["untraced"], "×",
                     seconds(times, name, "untraced"))
        yield Figure(f"{title}: memwatch's memory", memory[name] / MIB, "MiB", "one run")
