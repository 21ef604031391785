"""What Java's frames cost."""
from bench.figures import Figure, seconds
from bench.measure import WORKLOADS, race, traced
from harness import need, run, sites, trace

REQUESTS = 1_000_000


def bench_java(options):
    """Java's frames, by default and with --heap, beside --no-script-frames"""
    run(need("javac"), "-d", ".", WORKLOADS / "OffHeap.java", check=True)
    command = [need("java"), "-Xmx64m", "-XX:-UsePerfData", "OffHeap", REQUESTS]
    report, _ = trace("--heap", "--", *command)
    seen = sum(site["count"] for site in sites(report, "heap", "OffHeap.handle"))
    assert seen >= REQUESTS, f"memwatch named {seen} allocations of {REQUESTS} requests"
    for mode, flags in {"default": [], "--heap": ["--heap"]}.items():
        times = race(options.rounds, {"with frames": traced(command, *flags),
                                      "without": traced(command, *flags, "--no-script-frames"),
                                      "untraced": command})
        yield Figure(f"Java, {mode}: time ÷ that with --no-script-frames",
                     times["with frames"] / times["without"], "×", seconds(times), at_most=1.5 if flags else 1.1)
