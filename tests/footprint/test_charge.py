"""The footprint is what the kernel charges a cgroup that holds only the tree, kind by kind."""
import pytest

from cgroups import new_cgroup
from harness import MIB, ORDINARY, run, trace, warning_kinds
from watching import (COPIED, FILES, MALLOC, NEEDS, OTHER, STACKS, TABLES, assert_as_charged,
                      assert_kinds, kinds, promised)
from watching import watched  # noqa: F401

WAYS = {"launch": None, "attach": ["--tree"], "light": ["--tree", "--light"]}
TREES = {
    "kinds": ("blocks=12 arena=70 stacks=16 map=20 untouched-chunk=90 chunk=24 memfd=10",
              {MALLOC: 106, STACKS: 16, OTHER: 20, FILES: 10}),
    "page-tables": ("page-tables=12", {TABLES: 12}),
    "shared": ("map=40 shared=24 fork=3 read end", {OTHER: 40, FILES: 24}),
    "children-write": ("chunk=40 fork=3 write=16 map=8 end", {MALLOC: 40, COPIED: 48, OTHER: 24}),
    "parent-writes": ("chunk=40 fork=3 end write=24", {MALLOC: 40, COPIED: 24}),
    "generations": ("map=40 fork=2 end write=16 fork=2 end write=16", {OTHER: 40, COPIED: 32}),
    "parent-frees": ("map=40 fork=3 end unmap", {OTHER: 40}),
    "grandchildren": ("map=16 fork=2 chunk=24 fork=2 write=8 end end",
                      {OTHER: 16, MALLOC: 48, COPIED: 32}),
    "same-address": ("fork=2 map=24 end map=24", {OTHER: 72}),
    "many": ("chunk=20 fork=20 write=1 map=1 end", {MALLOC: 20, COPIED: 20, OTHER: 20}),
    "heir": ("chunk=40 hand-over", {MALLOC: 40}),
}


@pytest.mark.parametrize("tree", TREES)
@pytest.mark.parametrize("way", ["launch", "attach"])
def test_what_is_there(watched, way, tree):
    steps, expected = TREES[tree]
    with new_cgroup() as group:
        report = watched(steps + " wait", WAYS[way], group).first
        assert_as_charged(report, group)
        assert_kinds(report, expected)


@pytest.mark.parametrize("user", [{}, ORDINARY], ids=["own", "ordinary"])
@pytest.mark.parametrize("way", WAYS)
def test_what_comes_and_goes(watched, way, user):
    steps = "chunk=40 wait fork=3 write=16 arena=8 end stacks=8 memfd=12 wait reap wait"
    with new_cgroup() as group:
        watch = watched(steps, WAYS[way], group, user)
        watch.go_on()
        watch.await_processes(4)
        report = watch.snapshot()
        assert_as_charged(report, group)
        assert_kinds(report, {MALLOC: 64, COPIED: 48, STACKS: 8, FILES: 12})
        assert [process["totals"]["private"]["end"] for process in report["processes"][1:]] == [
            promised(24 * MIB)] * 3
        watch.go_on()
        report = watch.snapshot()
        assert_as_charged(report, group)
        assert report["totals"]["footprint"]["peak"] == promised(133 * MIB)
        assert not report["totals"]["footprint"]["estimate"]


def test_a_master_keeps_the_pages_that_it_shares_with_children_who_are_left_out(watched):
    totals = watched("map=60 fork=5 end wait", []).first["totals"]
    assert totals["footprint"]["end"] == promised(60 * MIB)
    assert totals["pss"]["end"] == promised(10 * MIB)
    assert totals["private"]["end"] < MIB


def test_a_process_that_hides_its_pages_still_has_a_footprint(watched):
    report = watched("undumpable map=40 wait", user=ORDINARY).first
    assert report["totals"]["footprint"]["end"] == promised(40 * MIB)
    assert kinds(report)["[unexplained]"] == promised(40 * MIB)
    assert "pss" not in report["totals"] and "unreadable" in warning_kinds(report)


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libmimalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_other_allocators_are_malloc(library):
    preloaded = ["env", f"LD_PRELOAD={library}", NEEDS]
    if run(*preloaded).stderr:
        pytest.skip(f"{library} is not installed")
    found = kinds(trace("--", *preloaded, "blocks=24", "chunk=24", "map=16")[0], "peak")
    assert found[MALLOC] > 47 * MIB and found[OTHER] < 24 * MIB


def test_the_agent_is_a_kind_of_its_own():
    assert kinds(trace("--heap", "--", NEEDS, "blocks=1")[0])["[memwatch]"] > 0
