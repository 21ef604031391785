"""What must hold for every release of Node. The oracle is V8's own trace of the same call."""
import json
import os
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

from harness import MIB, functions, rounds, sites, trace, warning_kinds

HERE = Path(__file__).resolve().parent
# malloc maps every block of the first size, whatever was freed before. Neither is ever touched.
BLOCK_BYTES = {"mapped": 40 * MIB, "heap": 4 * MIB}
# With these, a new function soon gets the very addresses of one that has gone.
REUSING = ["--expose-gc", "--no-compilation-cache", "--single-threaded-gc"]
OPTIONS = {"mapped": [], "heap": ["--heap"]}


def script_frames(site):
    return tuple((frame["function"], frame["file"], frame["line"]) for frame in site["stack"]
                 if frame.get("language") == "javascript")


def as_reported(function, file, line):
    """A name that is computed, as `[symbol]() {}` has, is a property of one closure. It is not read."""
    function = "<anonymous>" if function.startswith("[") else function
    return function, unquote(file.removeprefix("file://")) if file.startswith("file:") else file, line


def environment(folder, metric):
    return {"PATH": os.environ["PATH"], "BLOCK_BYTES": str(BLOCK_BYTES[metric]), "TRACES": str(folder / "traces")}


def differences(found, expected):
    return "\n".join(f"{title}: " + " < ".join(f"{name} {Path(file).name}:{line}" for name, file, line in stack)
                     for title, stacks in (("wrong", found - expected), ("missing", expected - found))
                     for stack in sorted(stacks)[:5])


def assert_same_stacks(report, folder, metric):
    traces = (folder / "traces").read_text(encoding="utf-8").splitlines()
    expected = Counter(tuple(as_reported(*frame) for frame in json.loads(line)) for line in traces)
    found = Counter()
    for site in sites(report, metric):
        stack = script_frames(site)
        if stack and stack[0][0] == "mark" and site["total"] >= BLOCK_BYTES[metric] * site["count"]:
            found[stack] += site["count"]
    assert expected
    assert found == expected, differences(found, expected)
    assert "no-script-frames" not in warning_kinds(report)


def check(node, folder, metric, *arguments):
    report, _ = trace(*OPTIONS[metric], "--depth", 200, "--", node, *arguments,
                      env=environment(folder, metric))
    assert_same_stacks(report, folder, metric)
    return report


def check_names(node, folder, metric):
    check(node, folder, metric, HERE / "names.js")


def check_tiers(node, folder, metric):
    report = check(node, folder, metric, "--allow-natives-syntax", HERE / "tiers.js")
    # An interpreted call has the interpreter's native frame next to it, and a compiled one has none.
    interpreted = Counter()
    for site in sites(report, metric, "mark"):
        for frame, outer in zip(site["stack"], site["stack"][1:]):
            if frame["function"] == "middle":
                interpreted[frame["file"]] += "language" not in outer
    assert interpreted["interpreted.js"]
    assert not any(interpreted[name] for name in ("baseline.js", "turbofan.js", "maglev.js"))


def check_hot_code(node, folder):
    check(node, folder, "heap", "--expose-gc", HERE / "hot.js", rounds(120, 60))


def check_reused_addresses(node, folder, metric):
    check(node, folder, metric, *REUSING, HERE / "reuse.js", rounds(26, 12))


def check_collections(node):
    """What a collection maps while it copies objects belongs to the calls that set it off."""
    report, _ = trace("--", node, "--allow-natives-syntax", "--stress-compaction", "--single-threaded-gc", HERE / "garbage.js")
    during = [script_frames(site) for site in sites(report, "mapped")
              if any("Evacuat" in name or "Scavenger" in name for name in functions(site))]
    ours = {tuple((name, line) for name, file, line in stack if file.endswith("garbage.js")) for stack in during}
    assert {(("litter", 5), ("fresh", 10), ("<anonymous>", 11))} == ours - {()}


def check_debugged(node, folder):
    check(node, folder, "mapped", HERE / "debugged.js")
