"""What --leaks costs, beside memcheck."""
from bench.figures import Figure, seconds
from bench.measure import SQLITE, race, traced, wall_seconds
from harness import trace

MEMCHECK = ["valgrind", "--leak-check=full", "-q"]


def bench_leaks(options):
    """--leaks on SQLite, beside memcheck"""
    heap = trace("--leaks", "--", *SQLITE)[0]["totals"]["heap"]
    assert heap["count"] >= 1_000_000 and "lost" in heap, f"memwatch did not scan it all: {heap}"
    times = race(options.rounds, {"--leaks": traced(SQLITE, "--leaks"),
                                  "--heap": traced(SQLITE, "--heap"), "untraced": SQLITE})
    times["memcheck"] = wall_seconds(MEMCHECK + SQLITE)  # Once: it takes too long for noise to tell.
    yield Figure("SQLite: memcheck's time ÷ that of --leaks", times["memcheck"] / times["--leaks"],
                 "×", seconds(times, "memcheck", "--leaks", "untraced"), at_least=10)
    yield Figure("SQLite, --leaks: time ÷ --heap's", times["--leaks"] / times["--heap"], "×",
                 seconds(times, "--leaks", "--heap"), at_most=1.2)
