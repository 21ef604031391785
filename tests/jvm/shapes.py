"""Runs Shapes.java, and compares memwatch's stacks with those that the JVM's StackWalker gave."""
import re
from collections import Counter
from pathlib import Path

from harness import SOURCE, need, run, sites, trace, warning_kinds

HERE = SOURCE / "tests/jvm"
SMALL = ["-Xmx64m", "-XX:-UsePerfData", "-XX:+UseSerialGC"]
# -Xbatch waits for each compilation, so that the same code is compiled however loaded the machine is.
COMPILING = ["-Xbatch", "-XX:+PrintCompilation", "-XX:CompileCommand=quiet",
             "-XX:CompileCommand=dontinline,Shapes::loadSubclass"]
TIERS = {
    "interpreter": ["-Xint"],
    "c1": [*COMPILING, "-XX:TieredStopAtLevel=1", "-DwarmUp=10000"],
    "c2": [*COMPILING, "-XX:-TieredCompilation", "-XX:CompileThreshold=3000", "-DwarmUp=10000"],
}
TAKERS = {"mapped": "map_pages", "heap": "allocate_block"}
PROGRAMS = ["Deep", "Plugin00", "Service", "Shapes"]


def javac(compiler, folder, *arguments):
    done = run(compiler, *("-J" + flag for flag in [*SMALL, "-XX:TieredStopAtLevel=1"]), "-encoding", "UTF-8",
               "-cp", folder, "-d", folder, *arguments)
    assert done.returncode == 0, done.stderr


def home_of(command):
    return Path(command).resolve().parent.parent


def build(compiler, folder):
    """Compiles the programs so that every version runs them."""
    javac(compiler, folder, "--release", 11, *(HERE / f"{name}.java" for name in PROGRAMS))
    include = home_of(compiler) / "include"
    done = run(need("gcc"), "-O1", "-g", "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux",
               "-o", folder / "taker.so", HERE / "taker.c")
    assert done.returncode == 0, done.stderr
    return folder


def command(java, folder, flags, *steps):
    return [java, *SMALL, *flags, f"-Dtaker={folder}/taker.so", "-cp", folder, "Shapes", *steps]


def parse_frame(text):
    function, file, line = text.split(",")
    function = re.sub(r"(?<=\$\$Lambda)\$\d+|/(0x)?[0-9a-f]+", "", function)
    return function, None if file == "null" else file, int(line) if int(line) > 0 else None


def printed_stacks(text):
    """Bytes by stack. The first frame printed is that of the method that prints."""
    stacks = Counter()
    for words in (line.split() for line in text.splitlines() if line.startswith("stack ")):
        stacks[tuple(parse_frame(word) for word in words[3:])] += int(words[1])
    assert stacks
    return stacks


def java_frames(site):
    return tuple((frame["function"], frame.get("file"), frame.get("line")) for frame in site["stack"]
                 if frame.get("language") == "java")


def traced_stacks(report, metric):
    stacks = Counter()
    for site in sites(report, metric, TAKERS[metric]):
        stacks[java_frames(site)] += site["total"]
    return stacks


def trace_shapes(java, folder, flags, *steps):
    report, done = trace("--heap", "--depth", 128, "--", *command(java, folder, flags, *steps))
    assert "no-script-frames" not in warning_kinds(report)
    return report, done


def assert_same_stacks(report, printed):
    for metric in TAKERS:
        traced, true = traced_stacks(report, metric), printed_stacks(printed)
        assert traced == true, (metric, "extra:", traced - true, "missing:", true - traced, report["warnings"])


def assert_reaches_the_thread_start(report):
    for site in sites(report, "heap", TAKERS["heap"]):
        assert "libc.so" in site["stack"][-1]["module"], site["stack"]


def check_tier(java, folder, tier):
    report, done = trace_shapes(java, folder, TIERS[tier], "calls", "unloading")
    assert_same_stacks(report, done.stderr)
    assert_reaches_the_thread_start(report)
    if tier != "interpreter":
        for compiled in (r"Shapes::nested", r"Shapes::take \(native\)", r"%.*Shapes::longLoop",
                         r"Shapes::speculate .*made not entrant", r"Plugin15::accept"):
            assert re.search(compiled, done.stdout), compiled
