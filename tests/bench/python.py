"""What Python's frames and small objects cost, beside memray on the same interpreter."""
from bench.figures import Figure, seconds
from bench.measure import WORKLOADS, added, race, traced
from harness import BUILD, sites, trace

# The other benchmarks set PYTHONMALLOC, which would hand every object to malloc.
PLAIN = ["env", "-u", "PYTHONMALLOC"]
PYTHON = BUILD / "runtimes" / "python3.11" / "bin" / "python3"
MEMRAY = [*PLAIN, PYTHON, "-m", "memray", "run", "--quiet", "--force", "-o", "memray.bin"]
OBJECTS = 5_000_000


def assert_names_lines(script, command):
    """A tracer that is quick because it missed the objects or their frames must not get a figure."""
    report, _ = trace("--objects", "--", *command)
    named = sum(site["count"] for site in sites(report, "heap")
                if any(frame.get("file") == str(script) for frame in site["stack"]))
    assert named >= OBJECTS, f"memwatch saw only {named} allocations in {script.name}"


def beside_memray(name, script, rounds, heap_share):
    assert PYTHON.exists(), "contrib/install-runtimes installs the Python that has memray"
    command = [*PLAIN, PYTHON, script]
    assert_names_lines(script, command)
    times = race(rounds, {
        "untraced": command, "default": traced(command), "--heap": traced(command, "--heap"),
        "--objects": traced(command, "--objects"), "memray": [*MEMRAY, script],
        "memray, everything": [*MEMRAY, "--native", "--trace-python-allocators", script]})
    yield Figure(f"{name}: time ÷ untraced", times["default"] / times["untraced"], "×",
                 seconds(times, "default", "untraced"), at_most=1.1)
    yield Figure(f"{name}, --heap: added time ÷ memray's",
                 added(times, "--heap") / added(times, "memray"), "×",
                 seconds(times, "--heap", "memray", "untraced"), at_most=heap_share)
    yield Figure(f"{name}, --objects: added time ÷ memray's with native frames and objects",
                 added(times, "--objects") / added(times, "memray, everything"), "×",
                 seconds(times, "--objects", "memray, everything", "untraced"),
                 at_most=1 / 4, goal=1 / 10)


def bench_python_data(options):
    """Python's frames and objects on the data workload, beside memray"""
    return beside_memray("Python data", WORKLOADS / "json_churn.py", options.rounds, heap_share=1)


def bench_python_calls(options):
    """Python's frames and objects on the calls workload, beside memray"""
    return beside_memray("Python calls", WORKLOADS / "calls.py", options.rounds, heap_share=1 / 3)
