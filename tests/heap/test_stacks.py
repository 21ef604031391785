"""The agent reuses and caches stacks; every one must still be the true one."""
import pytest
from harness import functions, program, sites, trace

PATHS = program("heap/paths")


def spelled(size):
    """The steps that paths.c takes for a size, innermost first."""
    steps = []
    while size > 1:
        size, kind = divmod(size, 4)
        steps.insert(0, f"step_{kind}")
    return steps


@pytest.mark.parametrize("scene, calls, outer", [
    ("wander", 100_000, ["main"]),
    ("coroutines", 10_000, ["coroutine"]),
    ("handlers", 300, ["handler", "in_handlers", "main"]),
])
def test_each_block_has_the_stack_that_its_size_spells(scene, calls, outer):
    report, _ = trace("--heap", "--", PATHS, scene, calls)
    found = sites(report, "heap", "descend")
    assert sum(site["count"] for site in found) == calls
    for site in found:
        names = functions(site)
        assert site["min_size"] == site["max_size"]
        assert [name for name in names if name.startswith("step_")] == spelled(site["min_size"])
        assert [name for name in names if name in outer] == outer


@pytest.mark.parametrize("depth", [1, 8, 128, 400])
def test_deep_recursion_keeps_the_innermost_frames(depth):
    report, _ = trace("--heap", "--depth", depth, "--", PATHS, "recurse", 600)
    found = sites(report, "heap", "sink")
    assert sum(site["count"] for site in found) == 1200
    for site in found:
        for size in (site["min_size"], site["max_size"]):
            assert functions(site).count("sink") == min(size, depth)
