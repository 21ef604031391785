"""An attach to a growing node or python3 names the code that grows it, and leaves it unharmed."""
import pytest
from attach.attaching import Watch, assert_free
from harness import MIB, PATIENCE, PIPES, functions, hear, need, need_perf, proc_status, sites, tell

STEPS, STEP_BYTES = 40, 2 * MIB
# For each line of input, each keeps STEP_BYTES more and says how much it has.
PYTHON = f"""
import sys, zlib
kept, packed = [], zlib.compress(b"x" * {STEP_BYTES})
for line in sys.stdin:
    kept.append(zlib.decompress(packed, bufsize={STEP_BYTES}))
    print("kept", sum(block.count(b"x") for block in kept[-1:]) * len(kept), flush=True)
"""
NODE = f"""
const kept = [];
function remember() {{ kept.push(Buffer.alloc({STEP_BYTES}, 1)); }}
require("readline").createInterface({{ input: process.stdin }}).on("line", () => {{
  remember();
  console.log("kept", kept.reduce((sum, block) => sum + block.length * block.at(-1), 0));
}});
"""
# The arguments, and a part of the name that must be in the growing stacks.
TARGETS = {
    "python3": (["-c", PYTHON], "_PyEval_EvalFrameDefault"),
    "node": (["-e", NODE], "remember"),
}


def grow(target):
    tell(target, "\n")
    return hear(target, "kept")


def resident(pid):
    return int(proc_status(pid)["VmRSS"].split()[0]) * 1024


@pytest.mark.parametrize("options", ["", "--exact", "--light", "--heap"])
@pytest.mark.parametrize("name", TARGETS)
def test_growth_is_named(name, options, spawn, tmp_path):
    arguments, grower = TARGETS[name]
    target = spawn([need(name), *arguments], cwd=tmp_path, **PIPES)
    grow(target)
    watch = Watch(spawn, tmp_path / "report.json", *options.split(), "-p", target.pid)
    watch.snapshot()
    before = resident(target.pid)
    for _ in range(STEPS):
        grow(target)
    growth = resident(target.pid) - before
    report = watch.end()

    assert_free(target.pid)
    assert grow(target) == (STEPS + 2) * STEP_BYTES
    target.stdin.close()
    assert target.wait(PATIENCE) == 0
    metric = {"--heap": "heap", "--exact": "rss"}.get(options, "touched")
    if metric == "touched":
        need_perf()
    named = sum(site["end"] for site in sites(report, metric)
                if any(grower in function for function in functions(site)))
    assert named == pytest.approx(STEPS * STEP_BYTES if metric == "heap" else growth, rel=0.2)
