"""Programs that hold very many of something. Each figure is checked before it is timed."""
from bench.figures import Figure, mib, seconds
from bench.measure import SCALE, TENFOLD, own_memory, race, traced
from harness import held, trace

MAPPING_BYTES = 64 << 10
BLOCK_BYTES = 24


def scaling(name, kind, count, expected, rounds, *options):
    """expected is the metric, the function and the bytes that it allocates in all."""
    metric, function, size = expected
    command = [SCALE, kind, count]
    report, _ = trace(*options, "--by", f"frame:{function}", "--", *command)
    assert held(report, metric, function, at="total") == size, f"wrong figures for {name}"
    times = race(rounds, {"memwatch": traced(command, *options), "untraced": command,
                          "a tenth": traced([SCALE, kind, count // 10], *options)})
    memory = own_memory(traced(command, *options))
    return Figure(f"{name}: time ÷ that for a tenth as many", times["memwatch"] / times["a tenth"],
                  "×", f"{seconds(times)}; {mib(memory)}", at_most=TENFOLD)


def bench_processes(options):
    """1,000 processes"""
    yield scaling("1,000 processes", "processes", 1000,
                  ("mapped", "hold_mapping", 1000 * MAPPING_BYTES), options.rounds)


def bench_threads(options):
    """1,000 threads"""
    yield scaling("1,000 threads", "threads", 1000,
                  ("mapped", "hold_mapping", 1000 * MAPPING_BYTES), options.rounds)


def bench_mappings(options):
    """60,000 mappings"""
    yield scaling("60,000 mappings", "mappings", 60_000,
                  ("mapped", "hold_mapping", 30_000 * MAPPING_BYTES), options.rounds)


def bench_reservation(options):
    """A reservation of 1 TiB"""
    yield scaling("1,024 GiB reserved", "reservation", 1024,
                  ("mapped", "hold_reservation", 1 << 40), options.rounds)


def bench_blocks(options):
    """10 million live blocks"""
    count = 10_000_000
    yield scaling("10 million live blocks", "blocks", count,
                  ("heap", "hold_block", count * BLOCK_BYTES), options.rounds, "--heap")
    # A table that doubles is at its worst just after it has, so try counts across one doubling.
    counts = [count * tenths // 10 for tenths in range(5, 11)]
    none, *peaks = (own_memory(traced([SCALE, "blocks", n], "--heap")) for n in [1, *counts])
    each, worst = max(((peak - none) / n, n) for peak, n in zip(peaks, counts))
    yield Figure("--heap: memory per live block", each, "bytes",
                 f"the worst of 5 to 10 million, at {worst:,}", at_most=48)


def bench_sites(options):
    """100,000 distinct stacks"""
    yield scaling("100,000 distinct stacks", "stacks", 100_000,
                  ("heap", "hold_block", 100_000 * BLOCK_BYTES), options.rounds, "--heap")
